#pragma once

#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "data/table.hpp"

namespace tamarack::internal {

/// A fixture with an empty folder of its own.
class ScratchFolder : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  [[nodiscard]] std::string path(const std::string& name) const { return folder_ + "/" + name; }

  [[nodiscard]] std::string file_with(const std::string& name, const std::string& bytes) const {
    std::ofstream(path(name), std::ios::binary) << bytes;
    return path(name);
  }

  [[nodiscard]] std::string content(const std::string& name) const {
    std::ifstream file(path(name), std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  [[nodiscard]] Index files() const { return std::distance(std::filesystem::directory_iterator(folder_), {}); }

 private:
  std::string folder_ = std::filesystem::temp_directory_path() / "tamarack-test-XXXXXX";
};

inline auto fails_with(const std::string& cause) { return testing::ThrowsMessage<Error>(testing::HasSubstr(cause)); }

/// Each row as text, with "?" for a missing value.
inline std::vector<std::string> cells(const Column& column) {
  std::vector<std::string> texts;
  for (Index row = 0; row < column.size(); ++row) {
    const double value = column.value(row);
    if (std::isnan(value)) {
      texts.emplace_back("?");
    } else {
      texts.push_back(column.is_text() ? column.texts()[static_cast<std::size_t>(value)] : format_number(value));
    }
  }
  return texts;
}

}  // namespace tamarack::internal
