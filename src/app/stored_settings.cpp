#include "app/stored_settings.h"

#include <fmt/core.h>

#include "base/bytes.h"

namespace atajo {
namespace {

constexpr std::uint64_t stored_settings_format = 1;

}  // namespace

Result<void> StoredSettings::refresh(Deadline deadline) {
  Record record;
  const Stored stored = TRY(read(record, deadline));
  const std::lock_guard lock(mutex_);
  if (record.version <= shown_version_) return {};
  site_.set(TRY(values_with(stored)));
  shown_version_ = record.version;
  return {};
}

bool StoredSettings::is_locked(std::string_view name) const { return std::ranges::count(settings_.given, name) > 0; }

Result<void> StoredSettings::change(const Changes& changes, std::string_view actor, Deadline deadline) {
  for (const auto& [name, value] : changes) {
    if (!is_locked(name)) continue;
    return fail(Error::Kind::conflict, "setting_locked",
                fmt::format("{} is set by a flag, a variable or the configuration file. Change it there.", name), name);
  }
  while (!passed(deadline)) {
    Change change{.actor = std::string(actor)};
    Stored stored = TRY(read(change.record, deadline));
    for (const auto& [name, value] : changes) stored[name] = value;
    std::erase_if(stored, [](const auto& entry) { return entry.second.empty(); });
    TRY(values_with(stored));

    change.record.body.clear();
    ByteWriter writer(change.record.body);
    writer.number(stored_settings_format);
    for (const auto& [name, value] : stored) writer.text(name).text(value);
    change.record.token = random_token();
    const auto write = ++change.record.version == 1 ? &LinkStore::insert : &LinkStore::replace;
    if (TRY(settle(store_, write, {&change, 1}, deadline)).front() == Outcome::applied) return refresh(deadline);
  }
  return unavailable("Other writers kept changing the settings until the deadline.");
}

Result<Site::Values> StoredSettings::values_with(const Stored& stored) const {
  Settings settings = settings_;
  for (const Setting& setting : known_settings()) {
    const auto found = stored.find(setting.name);
    if (found != stored.end() && !is_locked(setting.name))
      TRY(in_field(setting.name, setting.set(settings, {found->second})));
  }
  return Site::Values{.public_url = settings.public_url.value_or(usual_url_),
                      .anonymous = settings.anonymous,
                      .signup = settings.signup};
}

/// The record's version is 0 if there is none.
Result<StoredSettings::Stored> StoredSettings::read(Record& record, Deadline deadline) {
  const RecordKey key{.kind = RecordKind::setting, .name = "settings"};
  record = TRY(store_.get({&key, 1}, Freshness::latest, deadline)).front().value_or(Record{.key = key, .version = 0});
  Stored stored;
  if (record.version == 0) return stored;
  ByteReader reader(record.body);
  if (reader.number() > stored_settings_format) {
    return unavailable("The stored settings were written by a newer Atajo, so upgrade Atajo to use them.");
  }
  while (!reader.done()) {
    const std::string name(reader.text());
    stored[name] = reader.text();
  }
  if (!reader.ok()) return unavailable("The stored settings are damaged.");
  return stored;
}

}  // namespace atajo
