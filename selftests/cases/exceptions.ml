(* SPDX-License-Identifier: GPL-2.0 *)
(* 200 rounds raise through two frames, and then call after. Then a search raises from deep inside. *)
exception Stop
exception Found of int

let n = ref 0
let[@inline never] after () = incr n
let[@inline never] inner () = if !n >= 0 then raise Stop; incr n
let[@inline never] middle () = inner (); incr n
let[@inline never] outer () = middle (); incr n
let[@inline never] loop () =
  for _ = 1 to 200 do (try outer () with Stop -> ()); after () done; incr n

let[@inline never] missing () = incr n
let[@inline never] search table =
  for i = 1 to 300 do
    (try ignore (Hashtbl.find table (string_of_int i)) with Not_found -> missing ());
    (try Hashtbl.iter (fun _ v -> if v >= i then raise (Found v)) table with Found _ -> ());
    try ignore (int_of_string "x") with Failure _ -> missing ()
  done

let () =
  let table = Hashtbl.create 8 in
  for i = 1 to 100 do Hashtbl.add table (string_of_int i) i done;
  loop (); search table; incr n
