// Files as h5py writes them, of every type and layout, are read in tests/program.
#include "io/hdf5/table.hpp"

#include <sstream>

#include "io/hdf5/output.hpp"
#include "io/scratch_folder.hpp"

namespace tamarack::internal {
namespace {

using testing::ElementsAre;
using Use = ColumnRequest::Use;

class Hdf5Table : public ScratchFolder {
 protected:
  void write(const std::vector<std::pair<std::string, Column>>& columns) const {
    const auto lay_out = [&](const hdf5::OutputGroup& root) {
      for (const auto& [name, column] : columns) root.reserve_column(name, column, column.size());
    };
    hdf5::write_file(RootOutput(path("t.h5"), {}, {}), lay_out, [&](const hdf5::RowWriter& writer) {
      for (Index i = 0; i < std::ssize(columns); ++i) writer.write(i, 0, columns[i].second);
    });
  }

  [[nodiscard]] Table read(const std::vector<ColumnRequest>& requests) const {
    const hdf5::TableReader reader(path("t.h5"), {}, requests);
    return reader.read({0, reader.rows()}, reader.names());
  }

  [[nodiscard]] bool is_mapped() const {
    std::stringstream mappings;
    mappings << std::ifstream("/proc/self/maps").rdbuf();
    return mappings.str().find(path("t.h5")) != std::string::npos;
  }
};

TEST_F(Hdf5Table, ColumnsKeepTheirTypesAndFills) {
  constexpr std::uint64_t largest = std::numeric_limits<std::uint64_t>::max();
  write({{"text", Column({1, -1, 0}, {"île", "north"})},
         {"float", Column(std::vector{0.5F, -9.0F, 2.0F}, -9)},
         {"count", Column(std::vector<std::uint64_t>{7, 8, largest}, static_cast<double>(largest))}});
  const Table table = read({{"text", Use::labels}, {"float"}, {"count"}});
  EXPECT_THAT(cells(table["text"]), ElementsAre("north", "", "île"));
  EXPECT_THAT(cells(table["float"]), ElementsAre("0.5", "?", "2"));
  EXPECT_THAT(cells(table["count"]), ElementsAre("7", "8", "?"));
  EXPECT_EQ(table["float"].view().storage, Storage::float32);
  EXPECT_EQ(table["count"].view().storage, Storage::uint64);
}

TEST_F(Hdf5Table, APlainColumnIsMappedForAsLongAsItLives) {
  write({{"odd", Column({0}, {"abc"})}, {"x", Column(std::vector{1.5})}});
  {
    const Column column = read({{"x"}})["x"];
    EXPECT_TRUE(is_mapped());
    EXPECT_EQ(column.value(0), 1.5);
  }
  EXPECT_FALSE(is_mapped());
}

TEST_F(Hdf5Table, EscapesASlashInAName) {
  write({{"term:s(m/s)", Column(std::vector{1.0})}});
  EXPECT_THAT(hdf5::InputFile(path("t.h5")).root().members(), ElementsAre("term:s(m%2Fs)"));
}

TEST_F(Hdf5Table, ColumnsMayHaveNoRows) {
  write({{"x", Column(std::vector<double>{})}, {"g", TextColumnBuilder().finish()}});
  EXPECT_EQ(read({{"x"}, {"g", Use::labels}}).columns().size(), 2);
}

TEST_F(Hdf5Table, ATruncatedFileIsNamedAndNothingIsPrinted) {
  write({{"x", Column(std::vector<double>(10'000))}});
  std::filesystem::resize_file(path("t.h5"), 40'000);
  testing::internal::CaptureStderr();
  EXPECT_THAT([&] { return read({{"x"}}); }, fails_with("t.h5': truncated file"));
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

}  // namespace
}  // namespace tamarack::internal
