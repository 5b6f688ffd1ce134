import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { format } from "../lib/i18n";
import { useStore } from "../lib/store";
import { theme } from "../lib/theme";
import { Button, Dialog, Segmented, Table } from "../ui";
import type { Figures, Report } from "./figures";
import { bucketLabel, labelOf, tickLabel } from "./labels";
import { t } from "./messages";
import { createPlot, type Line, type Plot, type Token } from "./plot";
import { daysOf, type Granularity, granularitiesOf } from "./ranges";
import type { ChangeView } from "./view";

type Series = Line & {
  name: string;
  total: number;
  /** For the previous period, whose buckets have other times than the axis. */
  times?: string[];
};

const labelSteps: Record<Granularity, number[]> = {
  minute: [1, 5, 10, 15, 30, 60],
  hour: [1, 2, 3, 4, 6, 12, 24, 48, 72, 96],
  day: [1, 2, 3, 7, 14, 28],
  week: [1, 2, 4, 8, 13],
  month: [1, 2, 3, 4, 6, 12],
};

export const seriesToken = (index: number): Token => `--series-${index + 1}`;

const timesOf = (report: Report) => report.clicks_over_time.map(({ timestamp }) => timestamp);

function seriesOf({ report, before, compared }: Figures): Series[] {
  const times = timesOf(report);
  const aligned = (of: Report) => {
    const counts = new Map(of.clicks_over_time.map(({ timestamp, count }) => [timestamp, count]));
    return { counts: times.map((time) => counts.get(time) ?? 0), total: of.total_clicks };
  };
  if (compared.length > 0) {
    return compared.map(({ code, report }, index) => ({
      name: labelOf("link", code),
      token: seriesToken(index),
      style: "line",
      ...aligned(report),
    }));
  }
  const present: Series = { name: t.thisPeriod, token: seriesToken(0), style: "area", ...aligned(report) };
  if (!before?.report.total_clicks) return [present];
  const previous: Series = {
    name: t.previous,
    token: "--series-before",
    style: "dashed",
    counts: times.map((_, index) => before.report.clicks_over_time[index]?.count ?? null),
    total: before.report.total_clicks,
    times: timesOf(before.report),
  };
  return [present, previous];
}

export function Swatch({ token, dashed }: { token: Token; dashed?: boolean }) {
  return <span class={dashed ? "an-swatch dashed" : "an-swatch"} style={{ color: `var(${token})` }} />;
}

interface GraphProps {
  figures: Figures;
  series: Series[];
  /** Absent where the buckets are already finer than days. */
  zoom: ((first: number, last: number) => void) | undefined;
}

/** To a keyboard and a screen reader it is a slider over the buckets, whose value is what the tooltip shows. */
function Graph({ figures: { report, running }, series, zoom }: GraphProps) {
  const canvas = useRef<HTMLDivElement>(null);
  const plot = useRef<Plot>(undefined);
  const latestZoom = useRef(zoom);
  latestZoom.current = zoom;
  const [pointed, setPointed] = useState<number>();
  const [width, setWidth] = useState(0);
  const hint = useId();
  useStore(theme);

  const { granularity } = report;
  const times = timesOf(report);
  const last = times.length - 1;
  const index = Math.min(pointed ?? last, last);

  useLayoutEffect(() => {
    const element = canvas.current as HTMLDivElement;
    plot.current = createPlot(element, { onPoint: setPointed, onSelect: (...range) => latestZoom.current?.(...range) });
    const observer = new ResizeObserver(() => setWidth(element.clientWidth));
    observer.observe(element);
    return () => {
      observer.disconnect();
      plot.current?.destroy();
    };
  }, []);

  useLayoutEffect(() => {
    plot.current?.draw({
      lines: series,
      unfinished: running,
      steps: labelSteps[granularity],
      bucketLabel: (bucket) => (times[bucket] ? tickLabel(times[bucket], granularity) : ""),
      countLabel: (count) => format.number(count, { notation: "compact", maximumSignificantDigits: 3 }),
    });
  }, [series, width, theme.value]);

  function point(to: number | undefined) {
    setPointed(to);
    plot.current?.point(to);
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.key === "Enter") return zoom?.(index, index);
    if (event.key === "Escape") return point(undefined);
    const moves = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1, PageDown: -7, PageUp: 7 };
    const move = { ...moves, Home: -last, End: last }[event.key];
    if (move === undefined) return;
    event.preventDefault();
    point(Math.max(0, Math.min(index + move, last)));
  }

  const heading =
    bucketLabel(times[index] ?? report.start, granularity) + (running && index === last ? ` (${t.soFar})` : "");
  const readings = series.flatMap((line) => {
    const [count, time] = [line.counts[index], line.times?.[index]];
    return typeof count === "number" ? { ...line, count, name: time ? bucketLabel(time, granularity) : line.name } : [];
  });
  const spoken = readings.map(({ name, count, style }) => (style === "area" ? "" : `${name}: `) + t.clickCount(count));
  const left = plot.current?.left(index) ?? 0;

  return (
    <div
      class={zoom ? "an-graph zoomable" : "an-graph"}
      role="slider"
      tabIndex={0}
      aria-label={t.overTime}
      aria-describedby={hint}
      aria-valuemin={0}
      aria-valuemax={last}
      aria-valuenow={index}
      aria-valuetext={`${heading}: ${spoken.join("; ")}`}
      onKeyDown={onKeyDown}
      onFocus={(event) => event.currentTarget.matches(":focus-visible") && point(index)}
      onBlur={() => point(undefined)}
      // A finger can't hover, so its tap only shows the tooltip.
      onClick={() => pointed !== undefined && matchMedia("(hover: hover)").matches && zoom?.(index, index)}
    >
      <div ref={canvas} class="an-canvas" />
      <span id={hint} hidden>
        {t.keysHint} {zoom && t.zoomKeyHint}
      </span>
      {pointed !== undefined && (
        <div class={left > width / 2 ? "an-tip before" : "an-tip"} style={{ "--left": `${left}px` }}>
          <strong>{heading}</strong>
          {readings.map(({ name, token, style, count }) => (
            <div key={token} class="an-reading">
              <Swatch token={token} dashed={style === "dashed"} />
              <span class="truncate grow muted">{style === "area" ? t.clicks : name}</span>
              <strong class="numeric">{format.number(count)}</strong>
            </div>
          ))}
          {zoom && <span class="an-tip-hint">{t.zoomHint}</span>}
        </div>
      )}
    </div>
  );
}

function SeriesTable({ report, series, onClose }: { report: Report; series: Series[]; onClose(): void }) {
  type Bucket = { time: string; index: number };
  const counts = series.map(({ name, counts }) => ({
    title: name,
    kind: "number" as const,
    cell: ({ index }: Bucket) => (typeof counts[index] === "number" ? format.number(counts[index]) : "–"),
  }));
  return (
    <Dialog title={t.overTime} wide={series.length > 2} onClose={onClose}>
      <Table
        label={t.overTime}
        rows={timesOf(report).map((time, index) => ({ time, index }))}
        rowKey={({ time }) => time}
        columns={[
          { title: t.time, kind: "main", cell: ({ time }) => bucketLabel(time, report.granularity) },
          ...counts,
        ]}
      />
    </Dialog>
  );
}

export function Chart({ figures, change }: { figures: Figures; change: ChangeView }) {
  const [tabled, setTabled] = useState(false);
  const { report, view } = figures;
  const series = seriesOf(figures);
  const offered = [...new Set([...granularitiesOf(view.period, new Date()), report.granularity])];
  const choices = (Object.keys(labelSteps) as Granularity[]).filter((one) => offered.includes(one));

  function zoom(first: number, last: number) {
    const times = timesOf(report);
    const start = new Date(first === 0 ? report.start : (times[first] ?? report.start));
    change({ period: daysOf(start, new Date(times[last + 1] ?? report.end)), granularity: undefined });
  }

  return (
    <div class="an-chart">
      <div class="an-chart-top">
        <ul class="an-legend">
          {series.map(({ name, token, style, total }) => (
            <li key={token} class="an-reading">
              <Swatch token={token} dashed={style === "dashed"} />
              <span class="truncate muted">{name}</span>
              {style === "line" && <strong class="numeric">{format.number(total)}</strong>}
            </li>
          ))}
        </ul>
        <div class="row">
          {choices.length > 1 && (
            <Segmented
              label={t.granularity}
              value={report.granularity}
              options={choices.map((one) => [one, t.granularities[one]] as const)}
              onChange={(granularity) => change({ granularity })}
            />
          )}
          <Button kind="quiet" icon="list" label={t.asTable} onClick={() => setTabled(true)} />
        </div>
      </div>
      <Graph
        figures={figures}
        series={series}
        zoom={["minute", "hour"].includes(report.granularity) ? undefined : zoom}
      />
      {tabled && <SeriesTable report={report} series={series} onClose={() => setTabled(false)} />}
    </div>
  );
}
