import { expect, it } from "vitest";
import { total } from "./index";

it("adds up a small order", () => {
  expect(total([250, 199])).toBe("$4.49");
});

it("adds up a large order", () => {
  expect(total([100_000, 25])).toBe("$1000.25");
});
