-- expect: explore --por off => holds states=4
Const LAST: 3;
Type Index: 0..LAST; Cell: Record used: Boolean; value: Index; EndRecord;
Var cells: Array [Index] Of Cell; at: Index;
Function next(): Index; Begin Return (at + 1) % (LAST + 1); EndFunction;
StartState "empty" Clear cells; at := 0; EndStartState;
Rule "step"
Var total: 0..20;
Begin
  /* An alias keeps the cell that it named at first. */
  Alias here: cells[at] Do
    at := next(); here.used := True; Assert !cells[at].used; Clear here;
  EndAlias;
  total := 0;
  For i := LAST To 0 By -2 Do total := total + i; EndFor;
  While total < 6 Do total := total + 1; EndWhile;
  Switch next() Case 0, 1: total := total + 1; Case 2: Put "two"; total := 7; Else total := 7; EndSwitch;
  If total = 7 Then Return; ElsIf total = 6 Then Error "six"; EndIf;
  Error "not reached";
EndRule;
