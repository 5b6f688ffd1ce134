"""Making clicks, and reading their figures."""

from datetime import datetime, timedelta

from support.client import code_of
from support.waiting import eventually, now
from support.wire import destinations

DIMENSIONS = ("country", "referrer", "device", "browser", "os")
DESKTOP = "Mozilla/5.0 (Windows NT 10.0; Win64; x64; rv:128.0) Gecko/20100101 Firefox/128.0"
PHONE = (
    "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/126.0.0.0 Mobile Safari/537.36"
)
CRAWLER = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"
BRITAIN, JAPAN = "81.2.69.142", "2001:200::1"


def days_ago(days, **time_of_day):
    """Midnight UTC, or so long after it."""
    return now().replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(days=-days, **time_of_day)


def click(link, time=None, **fields):
    """A line to post."""
    return {"code": code_of(link), "time": (time or now()).isoformat(), **fields}


def follow(server, link, times):
    assert all(destinations(server.url, [code_of(link)] * times))


def counted(client, link, clicks):
    """Waits for exactly that many clicks, and returns the report. With no link it is the account's."""

    def enough():
        report = client.analytics(link).expect(200)
        return report["total_clicks"] >= clicks and report

    report = eventually(enough)
    assert report["total_clicks"] == clicks
    return report


def settle(client):
    """Returns once `data_through` says that every redirect so far is in the figures."""
    moment = now()
    eventually(lambda: datetime.fromisoformat(client.analytics().expect(200)["data_through"]) > moment)


def rows(report, dimension):
    """A list of the report, as counts by name, in its order."""
    name, key = ("top_links", "short_code") if dimension == "link" else (f"clicks_by_{dimension}", dimension)
    counts = {row[key]: row["count"] for row in report[name]}
    assert len(counts) == len(report[name])
    return counts


def series(report):
    """The buckets that aren't empty."""
    return {
        datetime.fromisoformat(row["timestamp"]): row["count"] for row in report["clicks_over_time"] if row["count"]
    }
