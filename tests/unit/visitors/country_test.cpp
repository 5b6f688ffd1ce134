#include "visitors/country.h"

#include <gmock/gmock.h>

#include <fstream>

#include "support/testing.h"

namespace atajo::testing {
namespace {

using namespace std::string_literals;

// Values in the MMDB format: a byte of type and size, then the content.
std::string text(const std::string& value) { return static_cast<char>(0x40 + value.size()) + value; }
std::string map_of(int pairs) { return {static_cast<char>(0xe0 + pairs)}; }
std::string uint16(char value) { return "\xa1"s + value; }

std::string flat(const std::string& code) { return map_of(1) + text("country_code") + text(code); }
std::string nested(const std::string& code) {
  return map_of(1) + text("country") + map_of(1) + text("iso_code") + text(code);
}

// A database of one node: addresses whose first bit is 0 have the record, and the rest have none.
std::string mmdb(const std::string& record, char ip_version = 6) {
  const std::string tree = "\0\0\x11\0\0\x01"s + std::string(16, '\0');
  return tree + record + "\xab\xcd\xefMaxMind.com" + map_of(9) + text("node_count") + "\xc1\x01" + text("record_size") +
         uint16(24) + text("ip_version") + uint16(ip_version) + text("database_type") + text("test") +
         text("languages") + "\0\x04"s + text("binary_format_major_version") + uint16(2) +
         text("binary_format_minor_version") + uint16(0) + text("build_epoch") + "\x01\x02\x01" + text("description") +
         map_of(0);
}

class Countries : public ::testing::Test {
 public:
  void write(const std::string& bytes) const { std::ofstream(path, std::ios::binary) << bytes; }

  Result<void> load(const std::string& bytes) {
    write(bytes);
    return database.load(path);
  }

  std::string find(std::string_view address) const {
    return std::string(database.find(must(IpAddress::parse(address))).name());
  }

  Scratch scratch;
  std::string path = scratch / "countries.mmdb";
  CountryDatabase database;
};

TEST_F(Countries, WithoutAFileEveryAddressIsUnknown) { EXPECT_EQ(find("81.2.69.142"), "unknown"); }

TEST_F(Countries, BothLayoutsAreRead) {
  must(load(mmdb(flat("ES"))));
  EXPECT_EQ(find("2001:db8::1"), "ES");
  EXPECT_EQ(find("fc00::1"), "unknown");
  must(load(mmdb(nested("CL"))));
  EXPECT_EQ(find("2001:db8::1"), "CL");
}

TEST_F(Countries, AFileOfIpv4AloneKnowsMappedAddressesAndNoOtherIpv6) {
  must(load(mmdb(flat("ES"), 4)));
  EXPECT_EQ(find("::ffff:81.2.69.142"), "ES");
  EXPECT_EQ(find("203.0.113.7"), "unknown");
  EXPECT_EQ(find("2001:db8::1"), "unknown");
}

TEST_F(Countries, ABadFileIsRefusedByNameAndTheOldOneStays) {
  const std::string good = mmdb(flat("ES"));
  must(load(good));
  for (const std::string& bad : {""s, "ip,country\n"s, good.substr(0, good.size() / 2), mmdb(flat("Spain")),
                                 mmdb(map_of(1) + text("owner") + text("ES"))}) {
    const auto loaded = load(bad);
    ASSERT_EQ(code_of(loaded), "invalid_country_database");
    EXPECT_THAT(loaded.error().detail, ::testing::HasSubstr(path));
    EXPECT_EQ(find("2001:db8::1"), "ES");
  }
  EXPECT_EQ(code_of(database.load(scratch.path())), "invalid_country_database");
  EXPECT_EQ(code_of(database.load(scratch / "missing.mmdb")), "unavailable");
  EXPECT_EQ(find("2001:db8::1"), "ES");
}

TEST_F(Countries, LookupsGoOnWhileTheFileIsOverwrittenAndReloaded) {
  must(load(mmdb(flat("ES"))));
  std::atomic<int> lookups = 0;
  const std::jthread reader([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++lookups) ASSERT_THAT(find("2001:db8::1"), ::testing::AnyOf("ES", "CL"));
  });
  for (int round = 0; round < 50; ++round) {
    write("");
    ASSERT_TRUE(eventually([&, before = lookups.load()] { return lookups > before; }));
    must(load(mmdb(flat(round % 2 == 0 ? "ES" : "CL"))));
  }
  EXPECT_EQ(find("2001:db8::1"), "CL");
}

TEST_F(Countries, TheBundledDatabaseKnowsIpv4AndIpv6) {
  must(database.load(ATAJO_SOURCE_DIR "/build/share/atajo/country.mmdb"));
  EXPECT_EQ(find("81.2.69.142"), "GB");
  EXPECT_EQ(find("2001:200::1"), "JP");
  EXPECT_EQ(find("127.0.0.1"), "unknown");
}

TEST_F(Countries, TheBundledDatabaseIsLookedForBesideTheBinarysFolder) {
  const auto folder = std::filesystem::canonical("/proc/self/exe").parent_path();
  EXPECT_EQ(must(bundled_country_database()), (folder / "../share/atajo/country.mmdb").lexically_normal().string());
}

TEST_F(Countries, MaxMindsTestRecordsAreRead) {
  const std::string file = data_set("GeoLite2-Country-Test.mmdb");
  if (file.empty()) GTEST_SKIP() << "GeoLite2-Country-Test.mmdb is not in $ATAJO_TEST_DATA";
  must(database.load(file));
  EXPECT_EQ(find("81.2.69.142"), "GB");
  EXPECT_EQ(find("::ffff:89.160.20.112"), "SE");
  EXPECT_EQ(find("67.43.156.1"), "BT");
  EXPECT_EQ(find("2001:218::1"), "JP");
  EXPECT_EQ(find("127.0.0.1"), "unknown");
}

}  // namespace
}  // namespace atajo::testing
