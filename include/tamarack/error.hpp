#pragma once

#include <stdexcept>

namespace tamarack {

/// Bad data, or a run that could not finish. The message names the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A formula or an option that is wrong whatever the data.
class UsageError : public Error {
 public:
  using Error::Error;
};

}  // namespace tamarack
