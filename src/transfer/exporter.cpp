#include "transfer/exporter.h"

#include "base/csv.h"
#include "links/link_format.h"

namespace atajo {

Result<void> export_links(LinkStore& store, const LinkJson& json, ExportFormat format, Time now, ExportSink sink) {
  constexpr std::size_t page_size = 5000;
  constexpr Duration page_time = 60s;
  std::string text;
  if (format == ExportFormat::csv) append_csv_row(text, {"short_code", "long_url", "status", "expires_at"});

  std::size_t count = 0;
  for (std::optional<std::string> cursor = ""; cursor; text.clear()) {
    const RecordPage page = TRY(store.scan(RecordKind::link, *cursor, page_size, deadline_in(page_time)));
    for (const Record& record : page.records) {
      const Link link = TRY(decode_link(record));
      if (format == ExportFormat::csv) {
        append_csv_row(text, {link.key.code, link.destination, name_of(link.status_at(now)),
                              link.expires_at ? format_time(*link.expires_at) : ""});
      } else {
        text += format_json(json.write(link, now)) + '\n';
      }
    }
    count += page.records.size();
    TRY(sink(text, count));
    cursor = page.next;
  }
  return {};
}

}  // namespace atajo
