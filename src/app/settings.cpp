#include "app/settings.h"

#include <fmt/format.h>

#include <deque>

#include "api/cors.h"
#include "app/setting_readers.h"
#include "base/file.h"
#include "base/quantity.h"
#include "base/text.h"

namespace atajo {
namespace {

using Values = Setting::Values;

Setting secret(Setting setting) {
  setting.secret = true;
  return setting;
}

/// Puts each secret setting's twin after it.
std::vector<Setting> with_files(const std::vector<Setting>& settings) {
  static std::deque<std::string> names;
  std::vector<Setting> all;
  for (const Setting& setting : settings) {
    all.push_back(setting);
    if (!setting.secret) continue;
    const auto from_file = [setting](Settings& into, const Values& path) -> Result<void> {
      if (path.front().empty()) return {};
      return setting.set(into, setting.values_in(TRY(read_secret(path.front()))));
    };
    all.push_back({.name = names.emplace_back(fmt::format("{}_file", setting.name)),
                   .help = "The same, from a file.",
                   .set = from_file});
  }
  return all;
}

/// Sets the member that `path` leads to, from what `read` makes of the value.
template <typename Read, typename... Members>
auto set(Read read, Members... path) {
  return [read = std::move(read), path...](Settings& settings, const Values& values) -> Result<void> {
    (settings.*....*path) = TRY(read(values.front()));
    return {};
  };
}

/// The same for a list, which `read` takes whole.
template <typename Read, typename... Members>
auto set_list(Read read, Members... path) {
  return [read = std::move(read), path...](Settings& settings, const Values& values) -> Result<void> {
    (settings.*....*path) = TRY(read(values));
    return {};
  };
}

}  // namespace

Setting::Values Setting::values_in(std::string_view text) const {
  if (!list) return {std::string(trim(text))};
  Values values;
  for (const std::string_view piece : split(text, ',')) {
    if (!trim(piece).empty()) values.emplace_back(trim(piece));
  }
  return values;
}

// NOLINTNEXTLINE(readability-function-size): it is one table, with no logic.
std::span<const Setting> known_settings() {
  using namespace setting_readers;
  using S = Settings;
  const auto keep = [](auto tier) { return set(or_none("unlimited", parse_duration), &S::retention, tier); };
  const auto rate = [](auto limit) { return set(Rate::parse, &S::limits, limit); };
  static const std::vector<Setting> settings = with_files({
      {"server.listen", "127.0.0.1:8080", "Where to serve. `:8080` is every address.",
       set(http::Endpoint::parse, &S::listen)},
      {"server.public_url", "", "The base of short URLs. By default it comes from the listen address.",
       set(or_none("", read_public_url), &S::public_url)},
      {"server.dashboard_host", "", "The only host that serves the dashboard and the API. By default, every one does.",
       set(read_dashboard_host, &S::dashboard_host)},
      {"server.ops_listen", "127.0.0.1:9464", "Where to serve `/metrics` and `/health`, or `off`.",
       set(or_none("off", http::Endpoint::parse), &S::ops_listen)},
      {"server.trusted_proxies", "",
       "Whose forwarding headers are believed: addresses, CIDR blocks, `loopback` or `private`.",
       set_list(read_proxies, &S::trusted_proxies), true},
      {"server.cors_origins", "",
       "The sites whose pages may call the APIs with a key, such as `https://app.example`; `*` is every site.",
       set_list(each(api::Cors::read_origin), &S::cors_origins), true},
      {"server.address_header", "either",
       "The header in which trusted proxies give the client's address: `x-forwarded-for`, `forwarded` or `either`.",
       set(parse_address_header, &S::address_header)},
      {"server.roles", "redirect,api,worker,analytics", "What this process does.", set_list(read_roles, &S::roles),
       true},
      {"server.threads", "0", "Event loops. 0 is one for each core.", set(count_between(0, 1024), &S::threads)},
      {"server.max_connections", "20000", "Open connections, if the limit on open files allows as many.",
       set(count_between(1, 10'000'000), &S::max_connections)},
      {"server.api_threads", "64", "API calls served at once.", set(count_between(1, 4096), &S::api_threads)},
      {"server.api_queue", "1024", "API calls that may wait. Any more get 503.",
       set(count_between(1, 1'000'000), &S::api_queue)},
      {"server.api_timeout", "5s", "How long an API call may take before it gets 503. Batches may take 30s.",
       set(time_between(1s, 30s), &S::api_timeout)},
      {"server.stop_delay", "0s", "How long a stop goes on serving, with /-/ready at 503, so that a balancer notices.",
       set(parse_duration, &S::stop_delay)},
      {"server.drain_time", "10s", "How long a stop waits for the requests in progress.",
       set(parse_duration, &S::drain_time)},
      {"tls.certificate", "", "A PEM file of the certificate and its chain. With it, `server.listen` speaks HTTPS.",
       set(read_text, &S::tls, &TlsSettings::certificate)},
      {"tls.key", "", "A PEM file of its private key, unless that is in the same file.",
       set(read_text, &S::tls, &TlsSettings::key)},
      {"tls.redirect_listen", "off", "Where to send plain HTTP on to HTTPS, such as `:80`, or `off`.",
       set(or_none("off", http::Endpoint::parse), &S::tls, &TlsSettings::redirect_listen)},
      {"tls.acme_webroot", "", "The folder of `certbot --webroot`, whose challenges that listener answers.",
       set(read_text, &S::tls, &TlsSettings::acme_webroot)},
      {"links.edit_window", "10m", "How long a new link's destination can be changed, or `unlimited`.",
       set(or_none("unlimited", parse_duration), &S::rules, &LinkRules::edit_window)},
      {"links.alphabet", "base62",
       "The characters of generated codes: `base62`, `base58`, `base36`, `readable`, or the characters themselves.",
       set(CodeStyle::read_alphabet, &S::rules, &LinkRules::codes, &CodeStyle::alphabet)},
      {"links.code_length", "7", "The length of a generated code, from 4 to 64, unless its creator asks for another.",
       set(CodeStyle::read_length, &S::rules, &LinkRules::codes, &CodeStyle::length)},
      {"links.anonymous", "true", "Whether a link can be made without an account.", set(read_flag, &S::anonymous)},
      {"links.fold_case", "false", "Whether an unknown code is tried again in lower case.",
       set(read_flag, &S::fold_case)},
      {"links.schemes", "", "Schemes that a destination may have besides http and https.",
       set_list(read_schemes, &S::more_schemes), true},
      {"accounts.signup", "false", "Whether anyone may make an account.", set(read_flag, &S::signup)},
      {"accounts.session_lifetime", "30d", "How long a sign-in lasts.", set(read_lifetime, &S::session_lifetime)},
      {"limits.enabled", "true", "`false` lifts every rate limit, for load tests.",
       set(read_flag, &S::limits, &LimitSettings::enabled)},
      {"limits.anonymous_creates", "20/1h", "Links made without an account, for each IPv4 address or IPv6 /64.",
       rate(&LimitSettings::anonymous_creates)},
      {"limits.account_creates", "6000/1m",
       "Links made by an account whose plan has no rate. Other calls get as many again.",
       rate(&LimitSettings::account_creates)},
      {"limits.sign_ins", "10/5m", "Attempts to sign in, sign up or change a password, for each address.",
       rate(&LimitSettings::sign_ins)},
      {"limits.guesses", "50/1h", "Wrong passwords for each user's name.", rate(&LimitSettings::guesses)},
      {"limits.reports", "10/1h", "Reports of abuse, for each address.", rate(&LimitSettings::reports)},
      {"limits.unknown_codes", "100/1m", "Unknown codes that an address may have looked up in the store.",
       rate(&LimitSettings::unknown_codes)},
      {"limits.link_guesses", "10/10m", "Wrong passwords for one link, for each address.",
       rate(&LimitSettings::link_guesses)},
      {"limits.all_link_guesses", "500/1h", "Wrong passwords for one link, from all addresses together.",
       rate(&LimitSettings::all_link_guesses)},
      {"abuse.model", "", "A file from `atajo abuse train`. By default, the data folder's, or else the shipped one.",
       set(read_text, &S::classifier_model)},
      {"abuse.blocklists", "", "Files of domains, URLs and patterns to block.",
       set_list(each(read_text), &S::abuse, &AbuseSettings::blocklists), true},
      {"abuse.allowlists", "", "Files of those that are never suspicious.",
       set_list(each(read_text), &S::abuse, &AbuseSettings::allowlists), true},
      {"abuse.classifier", "hold", "The most that the classifier may do: `hold`, `flag` or `off`.",
       set(one_of<ClassifierPower>({"hold", "flag", "off"}), &S::abuse, &AbuseSettings::classifier)},
      {"abuse.rescreen_interval", "1d", "How often every link is screened again.",
       set(parse_duration, &S::abuse, &AbuseSettings::rescreen_interval)},
      secret({"abuse.safe_browsing_key", "", "A key for Google Safe Browsing, which turns the check on.",
              set(read_text, &S::safe_browsing, &OutsideService::key)}),
      {"abuse.safe_browsing_url", "https://safebrowsing.googleapis.com", "Where Safe Browsing is.",
       set(read_service_url, &S::safe_browsing, &OutsideService::url)},
      secret({"abuse.web_risk_key", "", "A key for Google Web Risk, its commercial form, to use instead.",
              set(read_text, &S::web_risk, &OutsideService::key)}),
      {"abuse.web_risk_url", "https://webrisk.googleapis.com", "Where Web Risk is.",
       set(read_service_url, &S::web_risk, &OutsideService::url)},
      {"cache.memory", "256MiB", "Memory for cached links.", set(parse_size, &S::cache_memory)},
      {"cache.warm", "true", "Whether to load links into the cache, in the background, at start.",
       set(read_flag, &S::warm_cache)},
      secret({"cache.redis", "", "A `redis://` or `rediss://` URL, for a cache and limits that all nodes share.",
              set(engine_or("", redis_schemes), &S::redis)}),
      {"edge.lifetime", "0s",
       "How long a shared cache may keep a redirect, such as `60s`. Its log must then supply the clicks.",
       set(parse_duration, &S::edge, &EdgeSettings::lifetime)},
      {"edge.stale", "1h", "How much longer it may serve one while Atajo is down.",
       set(parse_duration, &S::edge, &EdgeSettings::stale)},
      secret({"edge.purge", "", "URLs that are told which redirects to drop.",
              set_list(each(engine_url(web_schemes)), &S::edge, &EdgeSettings::purge), true}),
      {"clicks.spool_size", "1GiB", "Disk for the clicks that wait to be counted. Any more are dropped.",
       set(parse_size, &S::spool_size)},
      {"clicks.wait_for_spool", "15m", "How long `data_through` waits for a node that has fallen silent.",
       set(read_lifetime, &S::wait_for_spool)},
      {"clicks.drain_time", "0s", "How long a stop waits for the spool to empty, where the disk goes with the process.",
       set(parse_duration, &S::spool_drain_time)},
      {"clicks.keep_minutes", "7d", "How long clicks are kept by the minute, or `unlimited`.",
       keep(&Retention::minutes)},
      {"clicks.keep_quarter_hours", "400d", "The same by the quarter of an hour, which makes days exact in every zone.",
       keep(&Retention::quarter_hours)},
      {"clicks.keep_hours", "1830d", "The same by the hour.", keep(&Retention::hours)},
      {"clicks.keep_days", "unlimited", "The same by the UTC day.", keep(&Retention::days)},
      {"clicks.new_referrers", "1000",
       "New referrers that a link may add in a day. A workspace may add 5 times as many, and all links 20.",
       set(read_referrer_limits, &S::referrers)},
      {"geo.database", "", "An MMDB file of countries, in place of the bundled one.", set(read_text, &S::geo_database)},
      secret({"store.links", "sqlite",
              "Where links are kept: `sqlite`, or a `postgresql://`, `cassandra://` or `dynamodb://` URL.",
              set(engine_or("sqlite", link_schemes), &S::link_store)}),
      secret({"store.link_replicas", "", "A `postgresql://` URL of read replicas, for cache misses.",
              set(engine_or("", postgresql_schemes), &S::link_replicas)}),
      secret({"store.accounts", "sqlite",
              "Where users, keys, usage, the audit log and the catalogue are kept: `sqlite`, or a `postgresql://` URL.",
              set(engine_or("sqlite", postgresql_schemes), &S::account_store)}),
      secret({"store.clicks", "sqlite", "Where clicks are kept: `sqlite`, or a `clickhouse://` URL.",
              set(engine_or("sqlite", click_schemes), &S::click_store)}),
      {"store.log_retention", "3d", "How long the change log keeps a change.", set(parse_duration, &S::log_retention)},
      secret({"stream.kafka", "",
              "Kafka's brokers, as `host:port,host:port` or a `kafka://` URL, to ship clicks through.",
              set(or_none("", read_brokers), &S::stream, &kafka::Options::url)}),
      {"stream.topic", "atajo.clicks", "The topic of clicks. The stream's other topics are named after it.",
       set(read_kafka_name, &S::stream, &kafka::Options::topic)},
      {"stream.group", "", "The `analytics` role's consumer group. By default, the topic's name and `.analytics`.",
       set(read_group, &S::stream, &kafka::Options::group)},
      {"stream.aggregator", "atajo", "What counts the clicks of each minute: `atajo` or `flink`.",
       set(one_of<bool>({"atajo", "flink"}), &S::stream, &kafka::Options::flink)},
      {"stream.partitions", "12", "For a topic that is missing: how many consumers can share it.",
       set(count_between(1, 10'000), &S::stream, &kafka::Options::partitions)},
      {"stream.replicas", "3", "For a topic that is missing: how many brokers hold each click.",
       set(count_between(1, 100), &S::stream, &kafka::Options::replicas)},
      {"stream.min_insync_replicas", "2", "For a topic that is missing: how many must have a click to acknowledge it.",
       set(count_between(1, 100), &S::stream, &kafka::Options::min_insync_replicas)},
      {"stream.retention", "72h", "For a topic that is missing: how long it keeps clicks.",
       set(read_lifetime, &S::stream, &kafka::Options::retention)},
      {"region.name", "", "This node's region, where there are several.",
       set(read_region_name, &S::region, &RegionSettings::name)},
      {"region.slots", "", "Which region is home to each of the 64 slots, as in `us-east=0-31,eu-west=32-63`.",
       set_list(each(read_text), &S::region, &RegionSettings::slots), true},
      secret({"region.links", "", "The link store in each other region, as `NAME=URL`.",
              set_list(region_urls(replicated_schemes), &S::region, &RegionSettings::links), true}),
      secret({"region.clicks", "", "The click store of each other region, as `NAME=URL`.",
              set_list(region_urls(click_schemes), &S::region, &RegionSettings::clicks), true}),
      {"region.wait_for_all", "false", "Whether a new link gets its 201 only once every region has it.",
       set(read_flag, &S::region, &RegionSettings::wait_for_all)},
      {"region.repair_interval", "7d", "How often the worker compares every record with the other regions' copies.",
       set(parse_duration, &S::region, &RegionSettings::repair_interval)},
      secret({"backup.to", "", "A folder or an `s3://` URL, to which the worker writes backups on a schedule.",
              set(or_none("", backup::Place::parse), &S::backup, &backup::Schedule::to)}),
      {"backup.interval", "1d", "How often it does so.", set(read_lifetime, &S::backup, &backup::Schedule::interval)},
      {"backup.keep", "7", "How many of those backups are kept.",
       set(count_between(1, 10'000), &S::backup, &backup::Schedule::keep)},
      {"webhooks.allow_private", "false",
       "The private addresses that webhooks may reach: CIDR blocks, or `true` for all.",
       set_list(AddressPolicy::parse, &S::webhooks, &WebhookSettings::addresses), true},
      {"webhooks.retries", "5s,15s,1m,5m,30m,2h,5h,10h,14h,20h,24h",
       "The wait after each failure of a delivery, plus up to a fifth.",
       set_list(each(time_between(1ms, 7 * 24h)), &S::webhooks, &WebhookSettings::retries), true},
      {"webhooks.timeout", "15s", "How long a webhook has to answer.",
       set(time_between(100ms, 2min), &S::webhooks, &WebhookSettings::timeout)},
      {"webhooks.click_interval", "10s", "How often webhooks are told of new clicks.",
       set(time_between(100ms, 24h), &S::webhooks, &WebhookSettings::click_interval)},
      {"webhooks.queue_size", "100000",
       "How many events may wait for each webhook, and how many finished ones its log keeps.",
       set(count_between(1, 10'000'000), &S::webhooks, &WebhookSettings::queue_size)},
      {"webhooks.retention", "7d", "How long a delivery is kept, even one that still waits.",
       set(read_lifetime, &S::webhooks, &WebhookSettings::retention)},
      {"audit.retention", "400d", "How long the audit log keeps an entry: at least `1d`, or `unlimited`.",
       set(or_none("unlimited", read_audit_retention), &S::audit_retention)},
      {"log.level", "info", "`debug`, `info`, `warning` or `error`.",
       set(one_of<log::Level>({"debug", "info", "warning", "error"}), &S::log, &LogOptions::level)},
      {"log.format", "auto", "`json`, `text`, or `auto`: JSON from a server that is not on a terminal.",
       set(or_none("auto", one_of<log::Format>({"text", "json"})), &S::log, &LogOptions::format)},
      {"log.requests", "api", "Which requests get a line: `off`, `failed`, `api`, or `all` to add visits.",
       set(one_of<RequestLines>({"off", "failed", "api", "all"}), &S::log, &LogOptions::requests)},
      {"log.requests_per_second", "200", "The most such lines in a second. Replies of 5xx get as many again.",
       set(count_between(1, 10'000'000), &S::log, &LogOptions::requests_per_second)},
      secret({"tracing.collector", "", "Where to send traces by OTLP/HTTP, such as `http://localhost:4318`.",
              set(engine_or("", web_schemes), &S::tracing, &TracingOptions::collector)}),
      secret({"tracing.headers", "", "Headers for the collector, each as `NAME=VALUE`.",
              set_list(each(read_header), &S::tracing, &TracingOptions::headers), true}),
      {"tracing.service", "atajo", "The service's name in traces.",
       set(read_text, &S::tracing, &TracingOptions::service)},
      {"tracing.sample", "1%", "The share of requests to trace, of those without a `traceparent`.",
       set(read_share, &S::tracing, &TracingOptions::share)},
      {"tracing.per_second", "100", "The most of those to trace in a second.",
       set(count_between(0, 100'000), &S::tracing, &TracingOptions::per_second)},
      {"tracing.requested_per_second", "10", "The most to trace in a second because their `traceparent` asks for it.",
       set(count_between(0, 100'000), &S::tracing, &TracingOptions::requested_per_second)},
  });
  return settings;
}

}  // namespace atajo
