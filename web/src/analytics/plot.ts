// Draws lines on a canvas with uPlot. Buckets are placed by their index, so months and 25-hour days are evenly spaced.

import "uplot/dist/uPlot.min.css";
import uPlot from "uplot";
import { colour, theme } from "../lib/theme";

export type Token = `--${string}`;

export type Line = {
  token: Token;
  counts: (number | null)[];
  style: "area" | "line" | "dashed";
};

export type Drawing = {
  lines: Line[];
  /** Whether the last bucket is still filling. Its segment is dotted, so that it doesn't read as a fall. */
  unfinished: boolean;
  /** The numbers of buckets from one label to the next that look regular. */
  steps: number[];
  bucketLabel: (index: number) => string;
  countLabel: (count: number) => string;
};

export type Plot = {
  /** Redraws in the present size and theme. */
  draw: (drawing: Drawing) => void;
  point: (index: number | undefined) => void;
  /** How far across the element a bucket is, in pixels. */
  left: (index: number) => number;
  destroy: () => void;
};

type Events = {
  onPoint: (index: number | undefined) => void;
  onSelect: (first: number, last: number) => void;
};

const countSteps = Array.from({ length: 13 }, (_, power) => [1, 2, 5].map((digit) => digit * 10 ** power)).flat();

const faded = (token: Token, opacity: number) => colour(token).replace(")", `, ${opacity})`);

function seriesOf({ token, style }: Line, single: boolean): uPlot.Series[] {
  const stroke = colour(token);
  const fill = ({ ctx, bbox }: uPlot) => {
    const gradient = ctx.createLinearGradient(0, bbox.top, 0, bbox.top + bbox.height);
    gradient.addColorStop(0, faded(token, 0.22));
    gradient.addColorStop(1, faded(token, 0.01));
    return gradient;
  };
  const shared = {
    stroke,
    width: style === "dashed" ? 1.25 : 2,
    cap: "round" as const,
    ...(style === "area" && { fill }),
  };
  const dash = (...lengths: number[]) => lengths.map((length) => length * devicePixelRatio);
  return [
    { ...shared, dash: style === "dashed" ? dash(4, 4) : [], points: { show: single, size: 8, fill: stroke } },
    { ...shared, dash: dash(1, 5), points: { show: false } },
  ];
}

/** Each line is two of uPlot's series: the finished buckets, and the segment to the unfinished one. */
function dataOf({ lines, unfinished }: Drawing): uPlot.AlignedData {
  const indexes = lines[0]?.counts.map((_, index) => index) ?? [];
  const last = indexes.length - 1;
  const parts = lines.flatMap(({ counts, style }) => {
    const split = unfinished && last > 0 && style !== "dashed";
    return [
      indexes.map((index) => (split && index === last ? null : (counts[index] ?? null))),
      indexes.map((index) => (split && index >= last - 1 ? (counts[index] ?? null) : null)),
    ];
  });
  return [indexes, ...parts];
}

/** The buckets that get a label: as many as fit, at a regular step. */
function labelled({ lines, steps }: Drawing, width: number): number[] {
  const count = lines[0]?.counts.length ?? 0;
  const least = Math.ceil(count / Math.max(1, Math.floor((width - 40) / 72)));
  const step = steps.find((step) => step >= least) ?? least;
  return Array.from({ length: Math.ceil(count / step) }, (_, index) => index * step);
}

export function createPlot(element: HTMLElement, { onPoint, onSelect }: Events): Plot {
  let chart: uPlot | undefined;
  let drawn: Drawing;
  let shape = "";

  function options(): uPlot.Options {
    const axis = {
      font: `12px ${getComputedStyle(element).fontFamily}`,
      stroke: colour("--text-muted"),
      ticks: { show: false },
    };
    const single = drawn.lines[0]?.counts.length === 1;
    return {
      width: element.clientWidth,
      height: element.clientHeight,
      padding: [12, 22, 0, 0],
      legend: { show: false },
      cursor: {
        y: false,
        move: (plot, left, top) => [left < 0 ? left : plot.valToPos(plot.posToIdx(left), "x"), top],
        drag: { setScale: false, dist: 8 },
        points: { size: 9, width: 2 },
      },
      scales: {
        x: { time: false, range: (_, first, last) => (single ? [-1, 1] : [first, last]) },
        y: { range: (_, _least, most) => [0, Math.max(most * 1.08, 4)] },
      },
      axes: [
        {
          ...axis,
          grid: { show: false },
          size: 30,
          gap: 8,
          splits: () => labelled(drawn, element.clientWidth),
          values: (_, indexes) => indexes.map(drawn.bucketLabel),
        },
        {
          ...axis,
          grid: { stroke: colour("--border"), width: 1 },
          size: 48,
          gap: 10,
          space: 44,
          incrs: countSteps,
          values: (_, counts) => counts.map(drawn.countLabel),
        },
      ],
      series: [{}, ...drawn.lines.flatMap((line) => seriesOf(line, single))],
      hooks: {
        setCursor: [({ cursor }) => onPoint(cursor.idx ?? undefined)],
        setSelect: [
          (plot) => {
            const { left, width } = plot.select;
            plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
            if (width > 0) onSelect(plot.posToIdx(left), plot.posToIdx(left + width));
          },
        ],
      },
    };
  }

  return {
    draw(drawing) {
      drawn = drawing;
      // New counts are drawn in place, which keeps the cursor where it is during a live update.
      const wanted = JSON.stringify([
        element.clientWidth,
        theme.value,
        drawing.lines.map(({ token, style, counts }) => [token, style, counts.length]),
      ]);
      if (chart && wanted === shape) return chart.setData(dataOf(drawing));
      shape = wanted;
      chart?.destroy();
      chart = new uPlot(options(), dataOf(drawing), element);
    },
    point(index) {
      const hidden = { left: -10, top: -10 };
      chart?.setCursor(index === undefined ? hidden : { left: chart.valToPos(index, "x"), top: 0 }, false);
    },
    left: (index) => (chart ? chart.over.offsetLeft + chart.valToPos(index, "x") : 0),
    destroy: () => chart?.destroy(),
  };
}
