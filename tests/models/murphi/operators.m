-- expect: explore => holds states=2
-- Precedence, both spellings of each operator, and truncating division.
const TEN: 0x0a; OCTAL_LOOKING: 010;
var x: boolean
startstate x ≔ false end
rule true ⇒ x := ¬x end
invariant TEN = OCTAL_LOOKING
invariant 1 + 2 * 3 = 7 & 7 - 2 - 1 = 4 & -7 / 2 = -3 & -7 % 2 = -1 & 1 << 2 + 1 = 8
invariant (6 & 3) = 2 && (6 | 3) == 7 && (6 ^ 3) = 5 && ~0 = -1 && 8 >> 2 = 2
invariant !1 = 2 & x = !!x & (true | false & false) & (x ^ !x) & (false -> x)
invariant (x ? 1 : !x ? 2 : 3) ≠ 3 ∧ (2 × 3 ÷ 2 − 1 ≤ 2 ∨ false) ∧ ∀ i: 1..2 do ∃ j := 0 to 4 by 2 do j ≥ i end end
