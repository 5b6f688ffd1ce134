#include "ledger/entries.h"

#include <ranges>

#include "abuse/block.h"
#include "base/crypto.h"
#include "links/domain_store.h"
#include "links/link_format.h"
#include "links/link_json.h"
#include "links/rule_json.h"
#include "links/setting_record.h"

namespace atajo {
namespace {

CopiedChange entry_for(const Change& change) {
  const Record& record = change.record;
  CopiedChange copied{.entry = {.at = change.at, .actor = change.actor, .subject = record.key.name}};
  if (!record.key.domain.empty()) copied.entry.subject.insert(0, record.key.domain + '/');
  copied.id = static_cast<std::int64_t>(digest_number({copied.entry.subject, std::to_string(record.version)}));
  return copied;
}

/// The fields in which two versions of a link differ.
struct Differences {
  Differences(const Link& old, const Link& now) {
    const auto same = [](const auto& value) { return json::value(value); };
    const auto texts = [](const std::vector<std::string>& all) { return json::array(all.begin(), all.end()); };
    const auto blocker = [](Bar bar) {
      constexpr std::array<std::string_view, 5> names{"", "admin", "blocklist", "safe_browsing", "web_risk"};
      const std::size_t number = std::to_underlying(bar);
      return number == 0 || number >= names.size() ? json::value() : json::value(names.at(number));
    };
    compare("long_url", old.destination, now.destination, text_or_null);
    compare("user_id", old.creator, now.creator, text_or_null);
    if (old.creator == now.creator) compare("workspace_id", old.workspace, now.workspace, workspace_or_null);
    compare("status", name_of(old.status), name_of(now.status), same);
    compare("title", old.title, now.title, text_or_null);
    compare("tags", old.tags, now.tags, texts);
    compare("expires_at", old.expires_at, now.expires_at, time_or_null);
    compare("redirect_status", old.redirect_status, now.redirect_status, same);
    compare("editable", old.editable, now.editable, same);
    compare("clicks_reset_at", old.clicks_reset_at, now.clicks_reset_at, time_or_null);
    compare("imported_clicks", old.imported_clicks, now.imported_clicks, same);
    compare("external_id", old.external_id, now.external_id, text_or_null);
    compare_behaviour(old.behaviour, now.behaviour);
    compare("flagged", old.marks.flagged, now.marks.flagged, same);
    compare("reasons", old.marks.reasons, now.marks.reasons, texts);
    compare("blocked_by", old.marks.bar, now.marks.bar, blocker);
    compare("check_owed", old.marks.check_owed, now.marks.check_owed, same);
    compare("overruled", old.marks.overruled, now.marks.overruled, same);
  }

  void compare_behaviour(const Behaviour& old, const Behaviour& now) {
    const auto same = [](bool flag) { return flag; };
    // A password that is replaced shows as true on both sides. Its hash is no auditor's business.
    compare("has_password", old.password_hash, now.password_hash,
            [](const std::string& hash) { return !hash.empty(); });
    compare("max_clicks", old.max_clicks, now.max_clicks, value_or_null<std::uint64_t>);
    compare("starts_at", old.starts_at, now.starts_at, time_or_null);
    compare("enabled", !old.paused, !now.paused, same);
    compare("forward_query", old.forward_query, now.forward_query, same);
    compare("fallback_url", old.fallback, now.fallback,
            [](const std::optional<Outlet>& outlet) { return outlet ? json::value(outlet->url) : json::value(); });
    compare("rules", old.rules, now.rules, write_rules);
  }

  template <typename Field, typename Show>
  void compare(std::string_view name, const Field& old, const Field& now, Show show) {
    if (old == now) return;
    before[name] = show(old);
    after[name] = show(now);
  }

  json::object before;
  json::object after;
};

std::string_view action_between(const Link& old, const Link& now) {
  if (old.workspace != now.workspace) return old.creator == now.creator ? "link.move" : "link.hand_over";
  if (old.status != now.status && now.status == Status::deleted) return "link.delete";
  if (old.status != now.status && now.status == Status::expired) return "link.expire";
  if (old.clicks_reset_at != now.clicks_reset_at) return "link.reset_clicks";
  const bool screened = old.marks != now.marks || (old.status != now.status && old.status != Status::expired);
  return screened && old.destinations() == now.destinations() ? "link.screen" : "link.update";
}

std::string block_fields(const Block& block) {
  json::object fields = to_json(block);
  for (const char* known : {"id", "created_by", "created_at"}) fields.erase(known);
  if (block.domain.empty()) fields.erase("link_domain");
  return format_json(fields);
}

/// A change to the record of domains is to one of them, whose value is already a JSON object of its fields.
void describe_domain(const SettingValues& old, const SettingValues& now, AuditEntry& entry) {
  const auto value_in = [](const SettingValues& values, const std::string& name) {
    return values.contains(name) ? values.at(name) : std::string();
  };
  for (const SettingValues* values : {&old, &now}) {
    for (const std::string& name : std::views::keys(*values)) {
      if (value_in(old, name) == value_in(now, name)) continue;
      entry.subject = name.empty() ? default_domain_id : name;
      entry.before = value_in(old, name);
      entry.after = value_in(now, name);
      const bool is_new = !name.empty() && (entry.before.empty() || entry.before == removed_domain);
      entry.action = entry.after.empty()             ? "domain.forget"
                     : entry.after == removed_domain ? "domain.remove"
                     : is_new                        ? "domain.add"
                                                     : "domain.update";
    }
  }
}

/// Leaves the entry alone if the record can't be decoded.
void describe_setting(const Change& change, AuditEntry& entry) {
  const Result<SettingValues> old = decode_setting_values(change.body_before);
  const Result<SettingValues> now = decode_setting_values(change.record.body);
  if (!old || !now) return;
  if (entry.subject == domains_record) {
    describe_domain(*old, *now, entry);
    return;
  }
  const auto value_in = [](const SettingValues& values, const std::string& name) {
    const auto found = values.find(name);
    return found == values.end() ? json::value() : json::value(found->second);
  };
  json::object before;
  json::object after;
  for (const SettingValues* values : {&*old, &*now}) {
    for (const std::string& name : std::views::keys(*values)) {
      if (value_in(*old, name) == value_in(*now, name)) continue;
      before[name] = value_in(*old, name);
      after[name] = value_in(*now, name);
    }
  }
  const bool of_file = entry.subject.starts_with(list_file_record);
  if (of_file) entry.subject.erase(0, list_file_record.size());
  entry.action = of_file ? "blocklist.file" : "settings.update";
  if (!of_file || !old->empty()) entry.before = format_json(before);
  entry.after = format_json(after);
}

}  // namespace

CopiedChange describe_link(const Change& change, const Link& link) {
  CopiedChange copied = entry_for(change);
  AuditEntry& entry = copied.entry;
  if (change.body_before.empty()) {
    // Most entries are these, so they leave out what is usual, and an owner who is also the actor.
    const Link usual{.workspace = link.workspace, .creator = link.creator == change.actor ? link.creator : ""};
    entry.action = change.actor == actors::import ? "link.import" : "link.create";
    entry.after = format_json(Differences(usual, link).after);
    copied.made_in = link.workspace;
    return copied;
  }
  const Result<Link> old = decode_link({.key = change.record.key, .body = change.body_before});
  if (!old) return describe_record(change);
  const Differences differences(*old, link);
  entry.action = action_between(*old, link);
  entry.before = format_json(differences.before);
  entry.after = format_json(differences.after);
  return copied;
}

CopiedChange describe_record(const Change& change) {
  CopiedChange copied = entry_for(change);
  AuditEntry& entry = copied.entry;
  entry.action = "log.unreadable";
  if (change.record.key.kind == RecordKind::setting) describe_setting(change, entry);
  if (change.record.key.kind != RecordKind::block) return copied;
  const Result<Block> block = decode_block(change.record.body);
  if (!block) return copied;

  const Result<Block> old = decode_block(change.body_before);
  const bool existed = old && !old->lifted;
  if (existed || block->lifted) entry.before = block_fields(existed ? *old : *block);
  if (!block->lifted) entry.after = block_fields(*block);
  if (block->kind == Block::Kind::link) {
    entry.subject = block->domain.empty() ? block->value : block->domain + '/' + block->value;
    entry.action = block->lifted ? "link.unblock" : "link.block";
  } else if (block->lifted) {
    entry.action = "blocklist.remove";
  } else {
    entry.action = existed ? "blocklist.update" : "blocklist.add";
  }
  return copied;
}

}  // namespace atajo
