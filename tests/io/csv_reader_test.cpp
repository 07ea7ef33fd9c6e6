#include "scratch_folder.hpp"
#include "support/whole_csv.hpp"

namespace tamarack::internal {
namespace {

using testing::ElementsAre;
using Use = ColumnRequest::Use;

class CsvReader : public ScratchFolder {
 protected:
  [[nodiscard]] Table read(const std::string& text) const {
    return test::read_csv(file_with("data.csv", text), {{"g", Use::labels}, {"x", Use::numbers}});
  }

  void expect_rejected(const std::string& text, const std::string& cause) const {
    EXPECT_THAT([&] { return read(text); }, fails_with(cause));
  }
};

TEST_F(CsvReader, ReadsWhatRWrites) {
  const Table table =
      read("\"\",\"g\",\"x\"\n\"1\",\"a, \"\"b\"\"\",1e+05\n\"2\",NA,NA\n\"3\",\"NA\",-Inf\n\"4\",\"007\",TRUE\n");
  EXPECT_THAT(cells(table["g"]), ElementsAre("a, \"b\"", "?", "NA", "007"));
  EXPECT_THAT(cells(table["x"]), ElementsAre("100000", "?", "-inf", "1"));
}

TEST_F(CsvReader, ReadsWhatPandasWrites) {
  const Table table = read(",g,x\n0,\"two\nlines\",0.1\n1,,\n2,1.50,False\n3,NaN,nan");
  EXPECT_THAT(cells(table["g"]), ElementsAre("two\nlines", "?", "1.50", "?"));
  EXPECT_THAT(cells(table["x"]), ElementsAre("0.1", "?", "0", "?"));
}

TEST_F(CsvReader, PassesOverAByteOrderMarkBlankLinesAndPadding) {
  const Table table = read("\xef\xbb\xbf\"g\",x\r\n\r\n a , 1 \r\n  \r\nb,\" 2\"\r\n\r\n");
  EXPECT_THAT(cells(table["g"]), ElementsAre("a", "b"));
  EXPECT_THAT(cells(table["x"]), ElementsAre("1", "2"));
}

TEST_F(CsvReader, KeepsAQuotedNaWhereverABlockEnds) {
  constexpr int pairs = 25'000;
  for (int shift = 0; shift < 12; ++shift) {
    std::string text = "g,x" + std::string(shift + 1, '\n');
    for (int pair = 0; pair < pairs; ++pair) text += "\"NA\",1\nNA,2\n";
    const std::vector<std::string> labels = cells(read(text)["g"]);
    EXPECT_EQ(std::ranges::count(labels, "NA"), pairs);
    EXPECT_EQ(std::ranges::count(labels, "?"), pairs);
  }
}

TEST_F(CsvReader, ParsesOnlyWhatIsRequested) {
  const Table table = test::read_csv(file_with("data.csv", "t,note,x\nnoon,hello,1\n"),
                                     {{"t", Use::presence}, {"x", Use::numbers}, {"w", Use::numbers, true}});
  EXPECT_EQ(table.rows(), 1);
  EXPECT_EQ(table.columns().size(), 1);
}

TEST_F(CsvReader, AHeaderAloneIsATableWithNoRows) { EXPECT_EQ(read("g,x").rows(), 0); }

TEST_F(CsvReader, NamesTheFileTheLineAndTheCause) {
  expect_rejected("g,x\na,1\nb\n", "data.csv', line 3: the row has 1 field, but the header has 2");
  expect_rejected("g,x\r\n\r\na,1,5\r\n", "line 3: the row has 3 fields");
  expect_rejected("g,x\r\ra,1,5\r", "line 3: the row has 3 fields");
  expect_rejected("g,x\n\"a\nb\",1\nc,12 kW\n", "line 4: column 'x' must hold numbers, but has '12 kW'");
  expect_rejected("g,x\na,1\n\"b,2\nc,3\n", "line 3: a quote is never closed");
  expect_rejected("g,x\n\"a,1\n\"b\",2\n", "line 2: a quote is misplaced");
}

TEST_F(CsvReader, NamesWhatIsNotCommaSeparatedText) {
  using std::string_literals::operator""s;
  expect_rejected("", "is empty");
  expect_rejected("\n\n", "is empty");
  expect_rejected("\"g\";\"x\"\n\"a\";1,5\n", "separated by semicolons");
  expect_rejected("g\tx\na\t1\n", "separated by tabs");
  expect_rejected("\xff\xfeg\0,\0x\0"s, "UTF-16");
  expect_rejected("CDF\x01\0\0"s, "netCDF-3");
}

TEST_F(CsvReader, NamesAMissingOrRepeatedColumn) {
  expect_rejected("g,X\na,1\n", "has no column 'x'; did you mean 'X'?");
  expect_rejected("g,x,x\na,1,2\n", "2 columns named 'x'");
}

TEST_F(CsvReader, NamesWhyAFileCannotBeRead) {
  EXPECT_THAT([&] { return test::read_csv(path("absent.csv"), {}); }, fails_with("absent.csv': No such file"));
  EXPECT_THAT([&] { return test::read_csv(path(""), {}); }, fails_with("Is a directory"));
}

}  // namespace
}  // namespace tamarack::internal
