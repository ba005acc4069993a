import * as r from "../reference-support.ts";

const fault = r.faults("offset-fixed-at-start", "second-of-repeated-time", "month-end-drifts");

interface Schedule {
  zone: string;
  time: string;
  startDate: string;
  repeat: "daily" | "weekly" | "monthly";
  every: number;
  count: number | null;
  skips: string[];
}
const schedules = new r.Table<Schedule>();
const units = { daily: "days", weekly: "weeks", monthly: "months" };

function zoneNamed(name: string) {
  try {
    return Temporal.Now.zonedDateTimeISO(name).timeZoneId;
  } catch {
    return r.invalid();
  }
}

function datesUntil({ startDate, repeat, every, count }: Schedule, to: string) {
  const start = Temporal.PlainDate.from(startDate);
  const dates: string[] = [];
  for (let next = start; String(next) <= to && dates.length !== count;) {
    dates.push(String(next));
    const [from, steps] = fault("month-end-drifts") ? [next, 1] : [start, dates.length];
    next = from.add({ [units[repeat]]: every * steps });
  }
  return dates;
}

function moment({ zone, time, startDate }: Schedule, date: string) {
  const on = (day: string, where: string) =>
    Temporal.PlainDateTime.from(`${day}T${time}`).toZonedDateTime(where, {
      disambiguation: fault("second-of-repeated-time") ? "later" : "compatible",
    });
  return on(date, fault("offset-fixed-at-start") ? on(startDate, zone).offset : zone).toInstant();
}

r.serve(
  { invalid: [400, "invalid"], missing: "not_found", shape: (error) => ({ error, message: error }) },
  {
    "POST /schedules": ({ body }) =>
      r.created(
        schedules.add({
          zone: zoneNamed(r.text(body.zone)),
          time: r.matching(body.time, /^([01]\d|2[0-3]):[0-5]\d$/),
          startDate: r.day(body.startDate),
          repeat: r.oneOf(body.repeat, ["daily", "weekly", "monthly"]),
          every: r.integer(body.every ?? 1, 1, 12),
          count: r.optional(body.count, (value) => r.integer(value, 1, 1000), null),
          skips: [],
        }),
      ),
    "GET /schedules/:id": ({ params }) => schedules.need(params.id),
    "GET /schedules/:id/occurrences": ({ params, query }) => {
      const [schedule, from, to] = [schedules.need(params.id), r.day(query.from), r.day(query.to)];
      r.integer(r.daysBetween(from, to), 0, 366);
      const dates = datesUntil(schedule, to).filter((date) => date >= from && !schedule.skips.includes(date));
      return { occurrences: dates.map((date) => ({ date, at: moment(schedule, date) })) };
    },
    "PUT /schedules/:id/skips/:date": ({ params }) => {
      const [schedule, date] = [schedules.need(params.id), r.day(params.date)];
      if (!datesUntil(schedule, date).includes(date)) r.refuse(409, "not_an_occurrence");
      schedule.skips.push(date);
      return r.noContent();
    },
    "DELETE /schedules/:id/skips/:date": ({ params }) => {
      const [schedule, date] = [schedules.need(params.id), r.day(params.date)];
      schedule.skips = schedule.skips.filter((skipped) => skipped !== date);
      return r.noContent();
    },
  },
);
