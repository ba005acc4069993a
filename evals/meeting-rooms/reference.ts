import * as r from "../reference-support.ts";

const fault = r.faults("closed-intervals", "double-booking-race", "clashes-with-itself");

type Period = { start: string; end: string };
const rooms = new r.Table<{ name: string; capacity: number }>();
const bookings = new r.Table<Period & { roomId: string; title: string; attendees: number }>();

const overlap = (a: Period, b: Period) =>
  fault("closed-intervals") ? a.start <= b.end && b.start <= a.end : a.start < b.end && b.start < a.end;
const during = (roomId: string, asked: Period) =>
  bookings.where((b) => b.roomId === roomId && overlap(b, asked)).toSorted((a, b) => r.compare(a.start, b.start));

function period(from: r.Json, to: r.Json, shortest = 1, longest = Infinity): Period {
  const [start, end] = [r.instant(from), r.instant(to)];
  r.integer(Date.parse(end) - Date.parse(start), shortest, longest);
  return { start, end };
}
const slot = (body: r.Json) => period(body.start, body.end, 15 * 60_000, 8 * 3_600_000);

r.serve(
  { invalid: [400, "invalid_input"], missing: "not_found", shape: (code) => ({ error: { code, message: code } }) },
  {
    "POST /rooms": ({ body }) =>
      r.created(rooms.add({ name: r.text(body.name, 1, 60), capacity: r.integer(body.capacity, 1, 500) })),
    "POST /rooms/:id/bookings": async ({ params, body }) => {
      const booking = { ...slot(body), title: r.text(body.title, 1, 100), attendees: r.integer(body.attendees, 1) };
      if (booking.attendees > rooms.need(params.id).capacity) r.refuse(422, "over_capacity");
      if (during(params.id, booking).length > 0) r.refuse(409, "room_busy");
      if (fault("double-booking-race")) await r.roundTrip();
      return r.created(bookings.add({ ...booking, roomId: params.id }));
    },
    "GET /rooms/:id/bookings": ({ params, query }) => during(rooms.need(params.id).id, period(query.from, query.to)),
    "GET /rooms/:id/free": ({ params, query }) => {
      const asked = period(query.from, query.to);
      const taken = during(rooms.need(params.id).id, asked);
      return [asked.start, ...taken.map((booking) => booking.end)]
        .map((start, index) => ({ start, end: taken[index]?.start ?? asked.end }))
        .filter((gap) => gap.start < gap.end);
    },
    "PATCH /bookings/:id": ({ params, body }) => {
      const [booking, wanted] = [bookings.need(params.id), slot(body)];
      const busy = during(booking.roomId, wanted).some((other) => other !== booking || fault("clashes-with-itself"));
      return busy ? r.refuse(409, "room_busy") : Object.assign(booking, wanted);
    },
    "DELETE /bookings/:id": ({ params }) => (bookings.delete(params.id) ? r.noContent() : r.missing()),
  },
);
