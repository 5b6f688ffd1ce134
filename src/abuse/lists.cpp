#include "abuse/lists.h"

#include <absl/hash/hash.h>
#include <fmt/core.h>

#include <map>
#include <mutex>
#include <shared_mutex>

#include "abuse/entries.h"
#include "base/text.h"
#include "telemetry/log.h"

namespace atajo {
namespace {

constexpr std::size_t most_admin_entries = 100'000;

/// How narrow the entries are that matched, in each list. 0 is none.
struct Match {
  std::size_t blocked = 0;
  std::size_t allowed = 0;

  void add(const EntrySet& entries, Block::List list, const Probe& probe) {
    std::size_t& best = list == Block::List::block ? blocked : allowed;
    const std::span<const std::uint64_t> keys = probe.keys();
    for (std::size_t i = 0; i < keys.size() && !entries.keys.empty(); ++i) {
      if (entries.keys.contains(keys[i])) best = std::max(best, i + 2);
    }
    if (entries.patterns && entries.patterns->match(probe)) {
      best = std::max<std::size_t>(best, list == Block::List::block ? 1 : SIZE_MAX);
    }
  }

  [[nodiscard]] Lists::Answer answer() const {
    if (blocked > allowed) return Lists::Answer::blocked;
    return allowed > 0 ? Lists::Answer::allowed : Lists::Answer::unlisted;
  }
};

/// The canonical form climbs out of /bad at /bad/..%2Fx, though most servers stay in it. This is the URL before the
/// first segment that may do so, or "".
std::string_view before_escaped_climb(std::string_view url) {
  if (!url.contains('%')) return {};
  const std::string_view path = url.substr(0, url.find_first_of("?#"));
  for (std::size_t at = path.find('/', path.find("//") + 2); at != std::string_view::npos;
       at = path.find('/', at + 1)) {
    const std::string_view segment = path.substr(at, path.find('/', at + 1) - at);
    if (!segment.contains('%')) continue;
    for (const std::string_view sign : {"..", "%2e", "%2E", "%25"}) {
      if (segment.contains(sign)) return url.substr(0, at);
    }
  }
  return {};
}

std::uint64_t key_of_link(std::string_view domain, std::string_view code) { return absl::HashOf(domain, code); }

std::uint64_t key_of_entry(const Block& block, Probe& probe) {
  probe.assign(block.value);
  return probe.key(block.kind);
}

}  // namespace

struct Lists::State {
  struct File {
    std::string path;
    Block::List list;
    std::shared_ptr<const EntrySet> entries;
    std::uint64_t stamp;
  };

  [[nodiscard]] Answer find(std::string_view destination) const {
    static thread_local Probe probe;
    probe.assign(destination);
    Match match;
    for (const Block::List list : {Block::List::block, Block::List::allow}) {
      match.add(of_admins.at(std::to_underlying(list)), list, probe);
    }
    for (const File& file : files) match.add(*file.entries, file.list, probe);
    return match.answer();
  }

  [[nodiscard]] std::size_t size(Block::List list) const {
    const std::shared_lock lock(reading);
    std::size_t count = of_admins.at(std::to_underlying(list)).keys.size();
    for (const File& file : files) count += file.list == list ? file.entries->keys.size() : 0;
    return count;
  }

  [[nodiscard]] std::vector<std::string> patterns_of(Block::List list) const {
    std::vector<std::string> patterns;
    for (const auto& [id, block] : blocks) {
      if (!block.lifted && block.list == list && block.kind == Block::Kind::pattern) patterns.push_back(block.value);
    }
    return patterns;
  }

  /// The work is done before lookups are made to wait, and the old set is freed after.
  void rebuild(Block::List list) {
    EntrySet& current = of_admins.at(std::to_underlying(list));
    EntrySet next{.patterns = current.patterns};
    Probe probe;
    for (const auto& [id, block] : blocks) {
      const bool keyed = block.kind == Block::Kind::domain || block.kind == Block::Kind::prefix;
      if (keyed && !block.lifted && block.list == list) next.keys.insert(key_of_entry(block, probe));
    }
    if (auto patterns = Patterns::compile(patterns_of(list))) {
      next.patterns = std::move(*patterns);
    } else {
      log::error("The patterns that admins added stay as they were. {}", patterns.error().detail);
    }
    const std::lock_guard lock(reading);
    std::swap(current, next);
  }

  /// Lookups share `reading`. A writer holds `writing` throughout, and `reading` only to change what lookups read.
  mutable std::shared_mutex reading;
  std::array<EntrySet, 2> of_admins;
  std::vector<File> files;
  absl::flat_hash_set<std::uint64_t> blocked_links;

  mutable std::mutex writing;
  std::map<std::string, Block> blocks;  ///< By id. Lifted ones stay, so that an older write can't bring one back.
  std::uint64_t fingerprint = 0;
};

Lists::Lists(Metrics& metrics) : state_(std::make_unique<State>()) {
  for (const Block::List list : {Block::List::block, Block::List::allow}) {
    metrics.gauge("atajo_list_entries", "Domains and prefixes in the blocklists and the allowlists.",
                  [this, list] { return static_cast<double>(state_->size(list)); },
                  {{"list", std::string(Block::list_names.at(std::to_underlying(list)))}});
  }
}

Lists::~Lists() = default;

Lists::Answer Lists::find(std::string_view destination) const {
  if (generation() == 0) return Answer::unlisted;
  const std::string_view stem = before_escaped_climb(destination);
  const std::shared_lock lock(state_->reading);
  if (!stem.empty() && state_->find(stem) == Answer::blocked) return Answer::blocked;
  return state_->find(destination);
}

Bar Lists::bar(std::string_view domain, std::string_view code, std::string_view destination) const {
  if (generation() == 0) return Bar::none;
  if (const std::shared_lock lock(state_->reading); state_->blocked_links.contains(key_of_link(domain, code))) {
    return Bar::admin;
  }
  return find(destination) == Answer::blocked ? Bar::blocklist : Bar::none;
}

void Lists::set_file(const std::string& path, Block::List list, std::shared_ptr<const EntrySet> entries,
                     std::uint64_t stamp) {
  State::File file{.path = path, .list = list, .entries = std::move(entries), .stamp = stamp};
  const std::lock_guard writing(state_->writing);
  const std::lock_guard lock(state_->reading);
  const auto old = std::ranges::find_if(
      state_->files, [&](const State::File& other) { return other.path == path && other.list == list; });
  state_->fingerprint += stamp;
  if (old == state_->files.end()) {
    state_->files.push_back(std::move(file));
  } else {
    state_->fingerprint -= old->stamp;
    std::swap(*old, file);
  }
  next_generation();
}

void Lists::apply(std::span<const Block> blocks) {
  const std::lock_guard writing(state_->writing);
  std::array<bool, 2> stale{};
  bool changed = false;
  Probe probe;
  for (const Block& block : blocks) {
    Block& known = state_->blocks[block.id()];
    if (known.at >= block.at) continue;
    const Time before = std::exchange(known, block).at;
    changed = true;
    if (block.kind == Block::Kind::link) {
      const std::uint64_t key = key_of_link(block.domain, block.value);
      const std::lock_guard lock(state_->reading);
      state_->blocked_links.erase(key);
      if (!block.lifted) state_->blocked_links.insert(key);
      continue;
    }
    state_->fingerprint += static_cast<std::uint64_t>((block.at - before).count());
    // Two entries may share a key, so one can't simply be erased.
    if (block.lifted || block.kind == Block::Kind::pattern) {
      stale.at(std::to_underlying(block.list)) = true;
    } else {
      const std::uint64_t key = key_of_entry(block, probe);
      const std::lock_guard lock(state_->reading);
      state_->of_admins.at(std::to_underlying(block.list)).keys.insert(key);
    }
  }
  for (const Block::List list : {Block::List::block, Block::List::allow}) {
    if (stale.at(std::to_underlying(list))) state_->rebuild(list);
  }
  if (changed) next_generation();
}

Result<void> Lists::has_room_for(const Block& block) const {
  if (block.kind == Block::Kind::link) return {};
  const std::lock_guard writing(state_->writing);
  const bool pattern = block.kind == Block::Kind::pattern;
  const std::size_t most = pattern ? Patterns::most : most_admin_entries;
  const std::size_t count = pattern ? state_->patterns_of(block.list).size()
                                    : state_->of_admins.at(std::to_underlying(block.list)).keys.size();
  if (count < most) return {};
  return fail(Error::Kind::conflict, "blocklist_full",
              fmt::format("The list already has {} {} from admins. Remove some, or move them to a file.", most,
                          pattern ? "patterns" : "entries"));
}

std::vector<Block> Lists::entries(const Filter& filter, std::size_t limit) const {
  const std::string wanted = fold_for_search(filter.search);
  const std::lock_guard writing(state_->writing);
  std::vector<std::pair<Time, std::string>> found;
  for (const auto& [id, block] : state_->blocks) {
    if (block.lifted || filter.list.value_or(block.list) != block.list ||
        filter.kind.value_or(block.kind) != block.kind) {
      continue;
    }
    if (filter.after && std::pair(block.at, id) >= *filter.after) continue;
    if (wanted.empty() || fold_for_search(block.value + ' ' + block.note).contains(wanted))
      found.emplace_back(block.at, id);
  }
  std::ranges::sort(found, std::greater());
  std::vector<Block> page;
  for (const auto& [at, id] : std::span(found).first(std::min(limit, found.size())))
    page.push_back(state_->blocks.at(id));
  return page;
}

std::uint64_t Lists::fingerprint() const {
  const std::lock_guard writing(state_->writing);
  return state_->fingerprint;
}

}  // namespace atajo
