import { expect, it } from "vitest";
import { format } from "./index";

it("shows dollars and cents", () => {
  expect(format(1250)).toBe("$12.50");
});
