#include <bit>
#include <random>

#include "io/csv/writer.hpp"
#include "io/output_file.hpp"
#include "io/scratch_folder.hpp"
#include "support/whole_csv.hpp"

namespace tamarack::internal {
namespace {

class CsvWriter : public ScratchFolder {
 protected:
  [[nodiscard]] std::string written(const std::vector<std::pair<std::string, Column>>& columns) const {
    Table table;
    for (const auto& [name, column] : columns) table.add(name, column);
    OutputFile(path("out.csv"), {}).write_stream([&](const Descriptor& file) {
      std::vector<std::string> names;
      for (const auto& entry : table.columns()) names.push_back(entry.first);
      write_csv_header(names, file);
      write_csv_rows(table, file);
    });
    return content("out.csv");
  }
};

TEST_F(CsvWriter, WritesEachTypeExactlyAndMissingValuesAsEmptyCells) {
  EXPECT_EQ(written({{"d", Column(std::vector{0.1, missing})},
                     {"f", Column(std::vector{0.1F, -9.0F}, -9)},
                     {"i", Column(std::vector<std::int64_t>{9007199254740993, -1})},
                     {"u", Column(std::vector<std::uint64_t>{18446744073709551615U, 0})}}),
            "d,f,i,u\n0.1,0.1,9007199254740993,18446744073709551615\n,,-1,0\n");
}

TEST_F(CsvWriter, QuotesTextAndDisarmsFormulas) {
  const Column texts({0, 1, 2, 3, 4, 5, 6, -1}, {"a,b", "say \"hi\"", "NA", " padded", "=1+1", "-2.5", "@x,y"});
  EXPECT_EQ(written({{"+name", texts}}),
            "'+name\n\"a,b\"\n\"say \"\"hi\"\"\"\n\"NA\"\n\" padded\"\n'=1+1\n-2.5\n\"'@x,y\"\n\"\"\n");
}

TEST_F(CsvWriter, AnyDoubleReadsBackInItsOwnRow) {
  std::mt19937_64 bits(1);
  std::vector<double> values(200'000);
  for (double& value : values) value = std::bit_cast<double>(bits());
  ASSERT_FALSE(written({{"x", Column(values)}}).empty());
  EXPECT_EQ(cells(test::read_csv(path("out.csv"), {{"x"}})["x"]), cells(Column(values)));
}

}  // namespace
}  // namespace tamarack::internal
