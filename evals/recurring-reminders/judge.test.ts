import { expect, test } from "bun:test";
import { type Json, api, created, ok, pluck, refusals, unknownIds } from "../support.ts";

const refused = refusals((body) => body.error);
const usual = { zone: "Europe/London", time: "09:00", startDate: "2024-01-01", repeat: "daily" };
const create = (fields: Json) => api.post("/schedules", { ...usual, ...fields });
const schedule = async (fields: Json = {}) => `/schedules/${(await created(create(fields))).id}`;
const between = async (path: string, from: string, to: string) =>
  (await ok(api.get(`${path}/occurrences`, { from, to }))).occurrences;
const dates = async (path: string, from: string, to: string) => pluck(await between(path, from, to), "date");

async function moments(zone: string, time: string, from: string, to = from) {
  const found = pluck(await between(await schedule({ zone, time }), from, to), "at");
  for (const at of found) expect(at).toMatch(/(Z|\+00:00)$/);
  return found.map((at) => new Date(at).toISOString().slice(5, 16));
}

test("a schedule comes back with its defaults", async () => {
  expect(await ok(api.get(await schedule()))).toMatchObject({ ...usual, every: 1, count: null });
});

test("the wall clock holds when the clocks change", async () => {
  expect(await moments("Europe/London", "09:00", "2024-03-30", "2024-03-31")).toEqual(["03-30T09:00", "03-31T08:00"]);
  expect(await moments("America/Los_Angeles", "04:00", "2024-03-09", "2024-03-10")).toEqual([
    "03-09T12:00",
    "03-10T11:00",
  ]);
  expect(await moments("Australia/Sydney", "20:00", "2024-04-06", "2024-04-07")).toEqual([
    "04-06T09:00",
    "04-07T10:00",
  ]);
});

test("a missing time moves forward by the gap", async () => {
  expect(await moments("America/Chicago", "02:15", "2024-03-10", "2024-03-11")).toEqual(["03-10T08:15", "03-11T07:15"]);
  expect(await moments("Europe/Berlin", "02:30", "2024-03-31")).toEqual(["03-31T01:30"]);
  // Clocks here move by half an hour.
  expect(await moments("Australia/Lord_Howe", "02:15", "2024-10-06")).toEqual(["10-05T15:45"]);
});

test("a repeated time means the first, east and west", async () => {
  expect(await moments("America/Chicago", "01:30", "2024-11-03")).toEqual(["11-03T06:30"]);
  expect(await moments("Europe/Berlin", "02:30", "2024-10-27")).toEqual(["10-27T00:30"]);
});

test("dates are local, however far from UTC", async () => {
  expect(await moments("Asia/Kathmandu", "00:00", "2024-06-01")).toEqual(["05-31T18:15"]);
  expect(await moments("Pacific/Honolulu", "23:59", "2024-12-31")).toEqual(["01-01T09:59"]);
  expect(await dates(await schedule({ zone: "Pacific/Kiritimati" }), "2023-12-30", "2024-01-01")).toEqual([
    "2024-01-01",
  ]);
});

test("short months do not drag later ones", async () => {
  const monthly = await schedule({ repeat: "monthly", startDate: "2023-12-31" });
  expect(await dates(monthly, "2024-02-01", "2024-05-30")).toEqual(["2024-02-29", "2024-03-31", "2024-04-30"]);
  const yearly = await schedule({ repeat: "monthly", every: 12, startDate: "2020-02-29" });
  expect(await dates(yearly, "2023-02-28", "2024-02-29")).toEqual(["2023-02-28", "2024-02-29"]);
});

test("intervals and counts run from the start, not from the window", async () => {
  const path = await schedule({ repeat: "weekly", every: 2, count: 4 });
  expect(await dates(path, "2024-01-20", "2024-12-31")).toEqual(["2024-01-29", "2024-02-12"]);
  const old = await schedule({ every: 3, startDate: "2000-01-01" });
  expect(await dates(old, "2024-01-02", "2024-01-07")).toEqual(["2024-01-04", "2024-01-07"]);
});

test("a skip uses up its place, and can be undone", async () => {
  const [path, other] = [await schedule({ every: 2, count: 3 }), await schedule({ every: 2, count: 3 })];
  const skip = `${path}/skips/2024-01-03`;
  await ok(api.put(skip), 204);
  await ok(api.put(skip), 204);
  expect(await dates(path, "2024-01-01", "2024-01-31")).toEqual(["2024-01-01", "2024-01-05"]);
  expect(await dates(other, "2024-01-01", "2024-01-31")).toHaveLength(3);
  for (const date of ["2023-12-30", "2024-01-02", "2024-01-07"])
    await refused(api.put(`${path}/skips/${date}`), 409, "not_an_occurrence");
  await ok(api.delete(skip), 204);
  expect(await dates(path, "2024-01-01", "2024-01-31")).toHaveLength(3);
  await ok(api.delete(skip), 204);
});

test("a window spans at most 366 days", async () => {
  const path = await schedule();
  expect(await dates(path, "2024-01-01", "2025-01-01")).toHaveLength(367);
  for (const to of ["2025-01-02", "2023-12-31", "2024-02-30"]) {
    await refused(api.get(`${path}/occurrences`, { from: "2024-01-01", to }), 400, "invalid");
  }
  await refused(api.get(`${path}/occurrences`), 400, "invalid");
});

test("bad schedules and unknown ids are refused", async () => {
  const times = ["24:00", "9:00", "09:60"].map((time) => ({ time }));
  for (const bad of [
    ...times,
    { zone: "Mars/Olympus" },
    { startDate: "2023-02-29" },
    { repeat: "hourly" },
    { every: 0 },
    { count: 0 },
  ]) {
    await refused(create(bad), 400, "invalid");
  }
  for (const id of unknownIds) await refused(api.get(`/schedules/${id}`), 404, "not_found");
});
