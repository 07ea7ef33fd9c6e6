#pragma once

#include <memory>
#include <vector>

#include <zlib.h>

#include "core/descriptor.hpp"

namespace tamarack::internal {

/// A file from start to end, through zlib, which passes on what is not gzip, and through iconv if it has an encoding.
class DecodedFile {
 public:
  /// A path, or "-".
  DecodedFile(const std::string& path, std::string encoding);

  [[nodiscard]] const Descriptor& file() const { return file_; }

  /// As it is stored; 0 for a pipe.
  [[nodiscard]] Index size() const { return size_; }

  /// Whether the stored bytes are the text, so that it can be read from any place.
  [[nodiscard]] bool is_plain() const;

  /// Fills `buffer` unless the text ends first, and returns the number of bytes.
  std::size_t read(char* buffer, std::size_t capacity);

 private:
  std::size_t unzip(char* buffer, std::size_t capacity);
  /// False at the end.
  bool decode_more();

  Descriptor file_;
  Index size_;
  std::string encoding_;
  std::shared_ptr<gzFile_s> unzipper_;
  std::shared_ptr<void> decoder_;
  std::string encoded_;  ///< the start of a letter that is not whole yet
  std::string decoded_;
  std::size_t given_ = 0;  ///< of `decoded_`
  Index line_ = 1;         ///< at its end
};

}  // namespace tamarack::internal
