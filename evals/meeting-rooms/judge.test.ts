import { expect, test } from "bun:test";
import { type Json, api, atOnce, created, ok, refusals, statuses, unique, unknownIds } from "../support.ts";

const refused = refusals((body) => body.error?.code);
const at = (time: string) => (time.includes("T") ? time : `2041-03-05T${time}:00Z`);
const period = (start: string, end: string) => ({ start: at(start), end: at(end) });
const room = async () => `/rooms/${(await created(api.post("/rooms", { name: unique(), capacity: 6 }))).id}`;
const book = (path: string, start: string, end: string, fields: Json = {}) =>
  api.post(`${path}/bookings`, { title: "Sync", attendees: 2, ...period(start, end), ...fields });
const clock = (time: string) => new Date(time).toISOString().slice(11, 16);
const span = (row: Json) => `${clock(row.start)}-${clock(row.end)}`;
const spans = async (path: string, from = "00:00", to = "23:59") =>
  (await ok(api.get(path, { from: at(from), to: at(to) }))).map(span);

test("times go out in UTC", async () => {
  const booking = await created(book(await room(), "2041-03-05T15:00:00+05:30", "2041-03-05T02:30:00-08:00"));
  expect(span(booking)).toBe("09:30-10:30");
  for (const time of [booking.start, booking.end]) expect(time).toMatch(/(Z|\+00:00)$/);
});

test("every kind of overlap is refused", async () => {
  const path = await room();
  await created(book(path, "10:00", "11:00"));
  for (const clash of ["10:00-11:00", "09:30-10:01", "10:59-11:30", "10:15-10:45", "09:00-12:00"]) {
    await refused(book(path, clash.slice(0, 5), clash.slice(6)), 409, "room_busy");
  }
  await refused(book(path, "2041-03-06T00:30:00+14:00", "2041-03-06T01:30:00+14:00"), 409, "room_busy");
});

test("back-to-back bookings and other rooms do not clash", async () => {
  const path = await room();
  await created(book(path, "10:07", "11:07"));
  await created(book(path, "11:07", "12:00"));
  await created(book(path, "09:00", "10:07"));
  await created(book(await room(), "10:07", "11:07"));
  expect(await spans(`${path}/bookings`)).toEqual(["09:00-10:07", "10:07-11:07", "11:07-12:00"]);
});

test("a booking lasts 15 minutes to 8 hours", async () => {
  const path = await room();
  for (const end of ["09:00", "10:00", "10:14", "18:01"]) await refused(book(path, "10:00", end), 400, "invalid_input");
  await created(book(path, "10:00", "10:15"));
  await created(book(path, "20:00", "2041-03-06T04:00:00Z"));
});

test("a room can be filled but not overfilled", async () => {
  const path = await room();
  await refused(book(path, "10:00", "11:00", { attendees: 7 }), 422, "over_capacity");
  await created(book(path, "10:00", "11:00", { attendees: 6 }));
});

test("malformed input is refused", async () => {
  const path = await room();
  for (const bad of [
    { start: "2041-03-05T10:00:00" },
    { end: "noon" },
    { attendees: 0 },
    { attendees: 1.5 },
    { title: "" },
  ]) {
    await refused(book(path, "10:00", "11:00", bad), 400, "invalid_input");
  }
  await refused(api.post("/rooms", { name: "Hall", capacity: 501 }), 400, "invalid_input");
  for (const view of [`${path}/bookings`, `${path}/free`]) {
    await refused(api.get(view, { from: at("10:00") }), 400, "invalid_input");
    await refused(api.get(view, { from: at("10:00"), to: at("10:00") }), 400, "invalid_input");
  }
});

test("one of several overlapping requests gets the room", async () => {
  const path = await room();
  expect(statuses(await atOnce(10, (n) => book(path, `10:0${n}`, `11:0${n}`)))).toEqual({ 201: 1, 409: 9 });
  expect(await spans(`${path}/bookings`)).toHaveLength(1);
});

test("a period shows the bookings that overlap it, and the gaps between them", async () => {
  const path = await room();
  for (const hour of [14, 10, 11, 17]) await created(book(path, `${hour}:00`, `${hour + 1}:00`));
  expect(await spans(`${path}/bookings`, "11:30", "17:00")).toEqual(["11:00-12:00", "14:00-15:00"]);
  expect(await spans(`${path}/bookings`, "12:00", "14:00")).toEqual([]);
  expect(await spans(`${path}/free`, "09:00", "17:30")).toEqual(["09:00-10:00", "12:00-14:00", "15:00-17:00"]);
  expect(await spans(`${path}/free`, "10:30", "12:00")).toEqual([]);
  expect(await spans(`${path}/free`, "2041-03-05T14:30:00+02:00", "13:00")).toEqual(["12:30-13:00"]);
});

test("a booking can move over its own time, but not another's", async () => {
  const path = await room();
  const booking = `/bookings/${(await created(book(path, "10:00", "11:00"))).id}`;
  await created(book(path, "12:00", "13:00"));
  expect(await ok(api.patch(booking, period("10:30", "11:30")))).toMatchObject({ title: "Sync", attendees: 2 });
  await refused(api.patch(booking, period("11:30", "12:30")), 409, "room_busy");
  await refused(api.patch(booking, period("10:30", "10:35")), 400, "invalid_input");
  expect(await spans(`${path}/bookings`)).toEqual(["10:30-11:30", "12:00-13:00"]);
});

test("one of several moves to the same time succeeds", async () => {
  const path = await room();
  const bookings = await atOnce(6, (n) => created(book(path, `0${n}:00`, `0${n}:30`)));
  const replies = await atOnce(6, (n) => api.patch(`/bookings/${bookings[n].id}`, period("15:00", "16:00")));
  expect(statuses(replies)).toEqual({ 200: 1, 409: 5 });
});

test("cancelling frees the time", async () => {
  const path = await room();
  const { id } = await created(book(path, "10:00", "11:00"));
  await ok(api.delete(`/bookings/${id}`), 204);
  await created(book(path, "10:00", "11:00"));
  for (const gone of [id, ...unknownIds]) await refused(api.delete(`/bookings/${gone}`), 404, "not_found");
  for (const gone of unknownIds) await refused(book(`/rooms/${gone}`, "10:00", "11:00"), 404, "not_found");
});
