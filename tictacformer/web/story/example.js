import { parseGame } from "../rules.js";

/** The game that the story follows until the reader has played one. O must block at 2. */
export const EXAMPLE = parseGame("X0 O4 X1");
