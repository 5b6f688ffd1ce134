#include "abuse/block.h"

#include "base/bytes.h"
#include "base/crypto.h"

namespace atajo {
namespace {

constexpr std::uint64_t block_format = 1;

}  // namespace

std::string Block::id() const {
  const std::string_view kind_name = kind_names.at(std::to_underlying(kind));
  return "b_" + base62_from(digest({list_names.at(std::to_underlying(list)), kind_name, domain, value}), 20);
}

std::string encode_block(const Block& block) {
  std::string body;
  ByteWriter writer(body);
  writer.number(block_format).number(std::to_underlying(block.kind)).number(std::to_underlying(block.list));
  writer.text(block.value).text(block.domain).text(block.note).text(block.actor);
  writer.time(block.at).number(block.lifted ? 1 : 0);
  return body;
}

Result<Block> decode_block(std::string_view body) {
  ByteReader reader(body);
  const std::uint64_t format = reader.number();
  const std::uint64_t kind = reader.number();
  const std::uint64_t list = reader.number();
  if (format > block_format || kind >= Block::kind_names.size() || list >= Block::list_names.size()) {
    return unavailable("An entry of the blocklist was written by a newer Atajo, so upgrade Atajo to use it.");
  }
  Block block{.kind = static_cast<Block::Kind>(kind), .list = static_cast<Block::List>(list)};
  block.value = reader.text();
  block.domain = reader.text();
  block.note = reader.text();
  block.actor = reader.text();
  block.at = reader.time();
  block.lifted = reader.number() != 0;
  if (!reader.ok() || block.at < Time()) return unavailable("The record of an entry of the blocklist is damaged.");
  return block;
}

json::object to_json(const Block& block) {
  return {{"id", block.id()},
          {"list", Block::list_names.at(std::to_underlying(block.list))},
          {"kind", Block::kind_names.at(std::to_underlying(block.kind))},
          {"value", block.value},
          {"link_domain", text_or_null(block.domain)},
          {"note", text_or_null(block.note)},
          {"created_by", block.actor},
          {"created_at", format_second(block.at)}};
}

}  // namespace atajo
