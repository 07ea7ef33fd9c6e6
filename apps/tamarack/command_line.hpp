#pragma once

#include <string>
#include <variant>

#include <tamarack/jobs.hpp>

namespace tamarack::program {

/// The answer to --help or --version.
struct Reply {
  std::string text;
};

using Command = std::variant<Reply, Job>;

/// Throws a UsageError for a bad command.
Command parse_command_line(int count, const char* const* arguments);

}  // namespace tamarack::program
