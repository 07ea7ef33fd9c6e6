#include <fmt/format.h>

#include "data/reshape.hpp"
#include "io/scratch_folder.hpp"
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

TEST_F(CsvReader, ReadsOneTableHoweverItWasSaved) {
  for (const char* text : {
           "g;x\na;1,5\nb;\nc;-2\n",
           "g\tx\na\t1.5\nb\tN/A\nc\t-2\n",
           "g\tx\ra\t1,5\rb\t#N/A\rc\t-2",
           "# g,x\na,1.5\nb,nan\nc,-2\n",
           "g|x\na|1.5\nb|null\nc|-2\n",
           "g,x\na,\"1,5\"\nb,-\nc,-2\n",
           "sep=;\ng;x\na;1.5\nb;None\nc;-2\n",
           "Load, by site\n\n G , X \na,1.5\n,\nb,NA\n\nc,-2\n,\n",
           "Report 2024,\nMade by a 5\" disk,\n,\ng,x\na,1.5\nb,?\nc,-2\n",
           "# one, two, three\n# four\ng,x,note\na,1.5,p;q\nb,.,r;s\nc,-2,t;u\n",
           "g;x;mass (kg, dry)\na;1,5;1\nb;;2\nc;-2;3,5\n",
       }) {
    const Table table = read(text);
    EXPECT_THAT(cells(table["g"]), ElementsAre("a", "b", "c")) << text;
    EXPECT_THAT(cells(table["x"]), ElementsAre("1.5", "?", "-2")) << text;
  }
}

TEST_F(CsvReader, NeverGuessesWhetherAMarkGroupsThousands) {
  expect_rejected("g\tx\na\t12\nb\t1,234\n", "line 3: the comma in a number such as 1,234 is ambiguous");
  expect_rejected("g,x\na,\"1,234\"\n", "is ambiguous");
  expect_rejected("g;x\na;1.234\nb;2,5\n", "both points (line 2) and commas (line 3)");
  expect_rejected("g;x;z\na;1.234;0,5\n", "line 2: in a file like this, the point");
  expect_rejected("g;x\na;980\nb;1.050\n", "line 3: in a file like this, the point");
  EXPECT_THAT(cells(test::read_csv(file_with("points.csv", "g;x\nb;1.050\n"), {{"x"}}, {"", "."})["x"]),
              ElementsAre("1.05"));
  expect_rejected("g;x\na;1.234,5\n", "--thousands names the mark");
  const std::string path = file_with("data.csv", "g\tx\na\t1,234\n");
  EXPECT_THAT(cells(test::read_csv(path, {{"x"}}, {"", ","})["x"]), ElementsAre("1.234"));
}

TEST_F(CsvReader, ANameInAnotherCaseNeverTakesAColumnThatIsAskedFor) {
  const std::string path = file_with("data.csv", "t,y\n1,2\n");
  EXPECT_THAT([&] { return test::read_csv(path, {{"T"}, {"t", Use::presence, true}}); }, fails_with("no column 'T'"));
}

TEST_F(CsvReader, DatesOtherThanIsoNeedAFormat) {
  const std::string path = file_with("data.csv", "t,x\nNaT,1\n01/02/2024 13:30,1\n1/3/2024 0:00,1\n");
  const auto times = [&](const std::string& format) {
    return cells(test::read_csv(path, {{"t", Use::times}}, {format})["t"]);
  };
  EXPECT_THAT(times("%d/%m/%Y %H:%M"), ElementsAre("?", "2024-02-01T13:30:00", "2024-03-01T00:00:00"));
  EXPECT_THAT([&] { times(""); },
              fails_with("line 3: column 't' has '01/02/2024 13:30', where the order of day and month"));
  EXPECT_THAT([&] { times("%d/%m/%Y"); }, fails_with("does not fit the date format"));
}

TEST_F(CsvReader, ADateFormatMayHaveFractionsAndOffsets) {
  const std::string path = file_with("data.csv", "t\n1.2.2024 13:30:05.25 -0130\n");
  EXPECT_THAT(cells(test::read_csv(path, {{"t", Use::times}}, {"%d.%m.%Y %T.%f %z"})["t"]),
              ElementsAre("2024-02-01T13:30:05.25-01:30"));
}

TEST_F(CsvReader, RowsAndLinesAreTheSameWhereverPiecesEnd) {
  std::string text = "g,x\n";
  for (int row = 0; row < 500; ++row) text += fmt::format("\"a\n\"\"{}\",{}\n", row, row);
  for (const Index rows : {1, 3, 17}) {
    std::vector<Table> parts;
    const auto read_pieces = [&](const std::string& own) {
      internal::read_csv(file_with("data.csv", own), {{"g", Use::labels}, {"x"}}, false, {},
                         {rows, rows, [&](const Table& part) { parts.push_back(part); }}, {});
    };
    read_pieces(text);
    EXPECT_EQ(cells(concatenate(parts)["g"]), cells(read(text)["g"]));
    EXPECT_THAT([&] { read_pieces(text + "b,c\n"); }, fails_with("line 1002:"));
  }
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
  expect_rejected("g,x\na,1\ncaf\xe9,2\n", "line 3: byte 0xE9 is not UTF-8");
  expect_rejected("\xff\xfeg\0,\0x\0"s, "UTF-16");
  expect_rejected("CDF\x01\0\0"s, "holds netCDF");
}

TEST_F(CsvReader, NamesAMissingOrRepeatedColumn) {
  expect_rejected("g,xs\na,1\n", "has no column 'x'; did you mean 'xs'?");
  expect_rejected("g,X,x_\na,1,2\n", "2 columns named 'x'");
  expect_rejected("g,x,x\na,1,2\n", "2 columns named 'x'");
}

TEST_F(CsvReader, NamesWhyAFileCannotBeRead) {
  EXPECT_THAT([&] { return test::read_csv(path("absent.csv"), {}); }, fails_with("absent.csv': No such file"));
  EXPECT_THAT([&] { return test::read_csv(path(""), {}); }, fails_with("Is a directory"));
}

}  // namespace
}  // namespace tamarack::internal
