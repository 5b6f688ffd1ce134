#include "transfer/exporter.h"

#include "base/csv.h"
#include "clicks/of_links.h"
#include "links/link_format.h"

namespace atajo {

Result<void> export_links(LinkStore& store, ClickStore& clicks, const LinkJson& json, ExportFormat format, Time now,
                          ExportSink sink) {
  constexpr std::size_t page_size = 5000;
  constexpr Duration page_time = 60s;
  std::string text;
  if (format == ExportFormat::csv) append_csv_row(text, {"short_code", "long_url", "status", "expires_at"});

  std::size_t count = 0;
  for (std::optional<std::string> cursor = ""; cursor; text.clear()) {
    const Deadline deadline = deadline_in(page_time);
    const RecordPage page = TRY(store.scan(RecordKind::link, *cursor, page_size, deadline));
    std::vector<Link> links;
    links.reserve(page.records.size());
    for (const Record& record : page.records) links.push_back(TRY(decode_link(record)));
    if (format == ExportFormat::csv) {
      for (const Link& link : links) {
        append_csv_row(text, {link.key.code, link.destination, name_of(json.status(link, now)),
                              link.expires_at ? format_time(*link.expires_at) : ""});
      }
    } else {
      const std::vector<LinkTotals> totals = TRY(totals_of(clicks, links, deadline));
      for (std::size_t i = 0; i < links.size(); ++i) text += format_json(json.write(links[i], totals[i], now)) + '\n';
    }
    count += page.records.size();
    TRY(sink(text, count));
    cursor = page.next;
  }
  return {};
}

}  // namespace atajo
