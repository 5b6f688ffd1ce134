#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "links/link.h"

namespace atajo {

/// A visitor's complaint. Nothing is kept of who made it.
struct AbuseReport {
  /// The numbers are stored.
  enum class Category : std::uint8_t { phishing = 0, malware = 1, spam = 2, illegal = 3, other = 4 };
  static constexpr std::array<std::string_view, 5> category_names{"phishing", "malware", "spam", "illegal", "other"};

  std::int64_t id = 0;  ///< Given by the store. A later report has a greater one.
  LinkKey link;
  Category category = Category::other;
  std::string comment;
  std::string destination;  ///< Where the link led at the time.
  Time at;

  bool operator==(const AbuseReport&) const = default;
};

struct Decision {
  bool blocked = false;     ///< Or else approved.
  std::string destination;  ///< The one that was judged.
  std::string actor;
  Time at;

  bool operator==(const Decision&) const = default;
};

/// A link's entry in the review queue. It is open while the link's marks or reports ask for a review.
struct Review {
  std::int64_t id = 0;  ///< Given by the store.
  LinkKey link;
  bool flagged = false;
  bool held = false;
  std::int64_t reports = 0;  ///< Since the last decision.
  Time opened_at;
  std::optional<Decision> decision;  ///< The latest.

  [[nodiscard]] bool open() const { return flagged || held || reports > 0; }

  bool operator==(const Review&) const = default;
};

enum class ReviewFilter : std::uint8_t { open, held, flagged, reported, approved, blocked, decided };

inline constexpr std::array<std::string_view, 7> review_filter_names{"open",     "held",    "flagged", "reported",
                                                                     "approved", "blocked", "decided"};

struct ReviewCounts {
  std::int64_t open = 0;
  std::int64_t held = 0;
  std::int64_t flagged = 0;  ///< And not held.
  std::int64_t reported = 0;
  std::int64_t rechecks = 0;

  bool operator==(const ReviewCounts&) const = default;
};

/// What a version of a link asks of the queue.
struct ReviewNeed {
  LinkKey link;
  std::uint64_t version = 1;
  bool flagged = false;
  bool held = false;
  Time at;
};

/// What the background work keeps its place in. The numbers are stored.
enum class ReviewFeed : std::uint8_t { changes = 1, lists_sweep = 2, regular_sweep = 3 };

/// The review queue, the reports, and the links that wait for the reputation service. No redirect and no creation needs
/// it. Safe to call from any thread; every call may block until `deadline`.
class ReviewStore {
 public:
  virtual ~ReviewStore() = default;

  /// Opens or closes each link's entry, unless it has seen a later version. While `most_flagged` are open, one that is
  /// only flagged gets no new entry; it returns how many those were.
  [[nodiscard]] virtual Result<std::size_t> note(std::span<const ReviewNeed> needs, std::size_t most_flagged,
                                                 Deadline deadline) = 0;

  /// Closes the entry, which it makes if there is none, as of a version of the link. Without a decision it only forgets
  /// the last one.
  [[nodiscard]] virtual Result<void> decide(const LinkKey& link, std::uint64_t version,
                                            const std::optional<Decision>& decision, Deadline deadline) = 0;

  [[nodiscard]] virtual Result<std::optional<Review>> find(const LinkKey& link, Deadline deadline) = 0;

  /// The entries with an id below `before`, the greatest first.
  [[nodiscard]] virtual Result<std::vector<Review>> list(ReviewFilter filter, std::int64_t before, std::size_t limit,
                                                         Deadline deadline) = 0;

  [[nodiscard]] virtual Result<ReviewCounts> counts(Deadline deadline) = 0;

  struct ReportLimits {
    std::int64_t per_link = 0;  ///< Further reports are only counted, until the next decision.
    std::int64_t in_all = 0;    ///< The oldest make room.
  };

  /// Counts the report in its link's entry, which opens it. Returns whether its text was kept.
  [[nodiscard]] virtual Result<bool> add_report(const AbuseReport& report, ReportLimits limits, Deadline deadline) = 0;

  /// The reports with an id below `before`, of one link or of all, the latest first.
  [[nodiscard]] virtual Result<std::vector<AbuseReport>> reports(const std::optional<LinkKey>& link,
                                                                 std::int64_t before, std::size_t limit,
                                                                 Deadline deadline) = 0;

  /// Queues links for the reputation service, or sets a new time for those that are queued. While `most` wait it takes
  /// no new one, and returns how many it left out.
  [[nodiscard]] virtual Result<std::size_t> queue_rechecks(std::span<const LinkKey> links, Time due, std::size_t most,
                                                           Deadline deadline) = 0;

  /// Those whose time has come, earliest first. They stay queued until they are finished.
  [[nodiscard]] virtual Result<std::vector<LinkKey>> due_rechecks(Time now, std::size_t limit, Deadline deadline) = 0;

  /// Removes the links, but for one that was queued again for after `checked_at`.
  [[nodiscard]] virtual Result<void> finish_rechecks(std::span<const LinkKey> links, Time checked_at,
                                                     Deadline deadline) = 0;

  /// "" until one is set.
  [[nodiscard]] virtual Result<std::string> bookmark(ReviewFeed which, Deadline deadline) = 0;
  [[nodiscard]] virtual Result<void> set_bookmark(ReviewFeed which, const std::string& place, Deadline deadline) = 0;
};

}  // namespace atajo
