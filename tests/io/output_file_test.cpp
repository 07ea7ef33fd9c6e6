#include "io/output_file.hpp"

#include <array>

#include <fcntl.h>
#include <sys/stat.h>

#include "io/scratch_folder.hpp"

namespace tamarack::internal {
namespace {

namespace fs = std::filesystem;
using Output = ScratchFolder;

void write_new(const std::string& path) {
  OutputFile(path, {}).write_stream([](const Descriptor& file) { file.write("new"); });
}

TEST_F(Output, ReplacesAFileAndKeepsItsPermissions) {
  constexpr fs::perms mode = fs::perms::owner_read | fs::perms::owner_write | fs::perms::group_read;
  fs::permissions(file_with("out", "old"), mode);
  write_new(path("out"));
  EXPECT_EQ(content("out"), "new");
  EXPECT_EQ(fs::status(path("out")).permissions(), mode);
  EXPECT_EQ(files(), 1);
}

TEST_F(Output, AFailureLeavesOnlyTheOlderFile) {
  const OutputFile output(file_with("out", "old"), {});
  const auto fail_midway = [](const Descriptor& file) {
    file.write("half");
    throw Error("midway");
  };
  EXPECT_THAT([&] { output.write_stream(fail_midway); }, fails_with("midway"));
  EXPECT_EQ(content("out"), "old");
  EXPECT_EQ(files(), 1);
}

TEST_F(Output, AnInterruptCanRemoveTheUnfinishedFile) {
  const auto interrupt = [&](const Descriptor& /*file*/) {
    EXPECT_EQ(files(), 1);
    remove_unfinished_output();
    EXPECT_EQ(files(), 0);
  };
  EXPECT_THROW(OutputFile(path("out"), {}).write_stream(interrupt), Error);
}

TEST_F(Output, FollowsALinkEvenToAFileThatIsNotThereYet) {
  fs::create_symlink("target", path("link"));
  write_new(path("link"));
  EXPECT_TRUE(fs::is_symlink(path("link")));
  EXPECT_EQ(content("target"), "new");
}

TEST_F(Output, WritesIntoAPipeWithoutReplacingIt) {
  ASSERT_EQ(mkfifo(path("pipe").c_str(), 0600), 0);
  const Descriptor reader(open(path("pipe").c_str(), O_RDONLY | O_NONBLOCK), "the pipe", "read");
  Draft draft(OutputFile(path("pipe"), {}), true);
  std::ofstream(draft.path()) << "new";
  draft.publish();
  std::array<char, 8> received{};
  EXPECT_EQ(std::string(received.data(), reader.read(received.data(), received.size())), "new");
  EXPECT_TRUE(fs::is_fifo(path("pipe")));
}

TEST_F(Output, ReportsAFullDevice) {
  EXPECT_THAT([] { write_new("/dev/full"); }, fails_with("cannot write '/dev/full': No space left"));
}

TEST_F(Output, RefusesAnInputUnderAnyName) {
  const std::string input = file_with("input", "data");
  fs::create_symlink(input, path("soft"));
  fs::create_hard_link(input, path("hard"));
  for (const char* name : {"input", "./input", "soft", "hard"})
    EXPECT_THROW(OutputFile(path(name), {input}), UsageError);
}

TEST_F(Output, RefusesAnUnwritablePlaceBeforeAnyWork) {
  fs::create_symlink("loop", path("loop"));
  EXPECT_THAT([&] { return OutputFile(path("absent/out"), {}); }, fails_with("No such file"));
  EXPECT_THAT([&] { return OutputFile(path(""), {}); }, fails_with("it is a directory"));
  EXPECT_THAT([&] { return OutputFile(path("loop"), {}); }, fails_with("symbolic links"));
}

}  // namespace
}  // namespace tamarack::internal
