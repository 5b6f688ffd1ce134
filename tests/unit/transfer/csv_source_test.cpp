#include "transfer/csv_source.h"

#include <fcntl.h>
#include <gmock/gmock.h>

#include <fstream>

#include "base/csv.h"
#include "support/testing.h"

namespace atajo::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// "code url" for each row, "N: detail" for one that is refused, and last the detail of a fault in the file.
std::vector<std::string> read(const std::string& bytes, const std::string& encoding = "UTF-8") {
  const Scratch folder;
  std::ofstream(folder / "file") << bytes;
  std::vector<NumberedRow> rows;
  const Result<void> outcome = [&]() -> Result<void> {
    CsvSource source = TRY(CsvSource::open(must(open_file(folder / "file", O_RDONLY)), encoding));
    while (!source.done()) TRY(source.read(rows));
    return {};
  }();
  std::vector<std::string> lines;
  lines.reserve(rows.size() + 1);
  for (const auto& [number, row] : rows) {
    lines.push_back(row ? row->code + " " + row->url : std::to_string(number) + ": " + row.error().detail);
  }
  if (!outcome) lines.push_back(outcome.error().detail);
  return lines;
}

std::string many_rows() {
  std::string text = "short_code,long_url\r\n";
  for (int i = 0; i < 9000; ++i) text += "ñ" + std::to_string(i) + ",https://example.com/€€€€€€€€\r\n";
  return text;
}

TEST(CsvSource, ReadsAFileHoweverItWasSaved) {
  for (const char* text : {
           "short_code,long_url\naño,\"https://e.example/a,b;c\"\nb,https://e.example/\n",
           "\xef\xbb\xbfShort Code;Long URL\r\naño;\"https://e.example/a,b;c\"\r\n;\r\nb;https://e.example/",
           "sep=;\rURL;Notes;Alias\r\"https://e.example/a,b;c\";\"two\nlines\";año\rhttps://e.example/;5\" disk;b\r",
           "Our links, 2027\n\n shortCode \tlongUrl\t\n año \t https://e.example/a,b;c \t\nb\thttps://e.example/\t\n\n",
           "año,\"https://e.example/a,b;c\"\nb,https://e.example/\n",
       }) {
    EXPECT_THAT(read(text), ElementsAre("año https://e.example/a,b;c", "b https://e.example/")) << text;
  }
}

TEST(CsvSource, DecodesByTheMarkOrTheNamedEncodingAndGuessesNone) {
  const std::string latin = "code,url\na\xf1o,https://e.example/\n";
  std::string wide = "\xff\xfe";
  for (const char c : latin) wide += {c, '\0'};
  EXPECT_THAT(read(wide, "windows-1252"), ElementsAre("año https://e.example/"));
  EXPECT_THAT(read(latin, "windows-1252"), ElementsAre("año https://e.example/"));
  EXPECT_THAT(read(latin), ElementsAre(::testing::AllOf(HasSubstr("Line 2"), HasSubstr("--encoding windows-1252"))));
  EXPECT_THAT(read(latin, "klingon"), ElementsAre(HasSubstr("not an encoding")));
}

TEST(CsvSource, ReadsAcrossPiecesUpToABadByte) {
  const auto lines = read(many_rows() + "x,https://example.com/\xff\r\n");
  ASSERT_EQ(lines.size(), 9001);
  for (std::size_t i = 0; i < 9000; ++i) ASSERT_EQ(lines[i], "ñ" + std::to_string(i) + " https://example.com/€€€€€€€€");
  EXPECT_THAT(lines.back(), HasSubstr("Line 9002"));
}

TEST(CsvSource, RefusesARowThatAMissingOrStrayQuoteWouldCorrupt) {
  EXPECT_THAT(read("code,url\r\n\r\na,https://e.example/x,y\r\nb,\"https://e.example/\r\nc,d\"\r\ne,f\r\ng,\"h\r\n"),
              ElementsAre(HasSubstr("3: It has more cells"), HasSubstr("4: A cell holds a line break"), "e f",
                          HasSubstr("Row 6 opens a \"")));
  EXPECT_THAT(read("code,url,title\na,http://e,\"Best\" deal\nb,http://e,\"ok\"\nc,http://e,x\n"),
              ElementsAre(HasSubstr("2: A cell holds a line break"), "c http://e"));
  EXPECT_THAT(read("code,url\na,\"" + std::string(3 << 20, 'x')), ElementsAre(HasSubstr("Row 2 is longer than 1 MiB")));
  EXPECT_THAT(read("code,url\na,b" + std::string(3 << 20, ',')), ElementsAre(HasSubstr("Row 2 is longer than 1 MiB")));
}

TEST(CsvSource, SaysWhyAFileIsNotOneOfLinks) {
  EXPECT_THAT(read(" \n"), ElementsAre(HasSubstr("empty")));
  EXPECT_THAT(read("PK\x03\x04..."), ElementsAre(HasSubstr("Save it as CSV")));
  EXPECT_THAT(read(R"({"short_code": "a"})"), ElementsAre(HasSubstr("JSON")));
  EXPECT_THAT(read("name,age\nAna,3\n"), ElementsAre(HasSubstr("short_code,long_url")));
  EXPECT_THAT(read("code,url,long_url\n"), ElementsAre(HasSubstr("'url' and 'long_url'")));
}

TEST(Csv, GuardsFormulasAndReadsThemBackUnchanged) {
  std::string text;
  append_csv_row(text, {"-1", "'=x", "=A1,\"b\"", ""});
  EXPECT_EQ(text, "'-1,''=x,\"'=A1,\"\"b\"\"\",\n");
  EXPECT_THAT(read("code,url,a,b\n" + text), ElementsAre("-1 '=x"));
}

}  // namespace
}  // namespace atajo::testing
