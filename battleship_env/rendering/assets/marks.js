// Each mark, by the character of its `Mark`. Each has a shape of its own, so none depends on colour.
// The table is strict JSON, as Python reads it too. A ship's shape is for the legend: a board draws whole hulls.
const MARKS = {
  "o": {"name": "miss", "fired": true, "means": "a shot that found water",
        "shapes": [["circle", {"cx": 0.5, "cy": 0.5, "r": 0.11, "class": "miss"}]]},
  "X": {"name": "hit", "fired": true, "means": "a shot that found a ship",
        "shapes": [["path", {"d": "M.3 .3l.4 .4m0-.4l-.4 .4", "class": "hit"}]]},
  "#": {"name": "sunk", "fired": true, "means": "part of a ship that has sunk",
        "shapes": [["circle", {"cx": 0.5, "cy": 0.5, "r": 0.33, "class": "sunk"}],
                   ["path", {"d": "M.37 .37l.26 .26m0-.26l-.26 .26", "class": "sunk-cross"}]]},
  "S": {"name": "ship", "fired": false, "means": "a grey hull shows where it lies",
        "shapes": [["rect", {"x": 0.02, "y": 0.22, "width": 0.96, "height": 0.56, "rx": 0.28, "class": "hull"}]]},
  "~": {"name": "read empty", "fired": false, "means": "a ping found water here",
        "shapes": [["path", {"d": "M.24 .5q.13-.2 .26 0t.26 0", "class": "read-empty"}]]},
  "!": {"name": "sonar contact", "fired": false, "means": "a ping found a ship here",
        "shapes": [["path", {"d": "M.5 .22l.28 .28l-.28 .28l-.28-.28z", "class": "contact"}]]},
  "-": {"name": "stale empty", "fired": false, "means": "read as water before a ship moved, so a ship may lie here now",
        "shapes": [["path", {"d": "M.33 .5h.34", "class": "stale"}]]},
  "?": {"name": "stale contact", "fired": false, "means": "read as a ship before a ship moved, so it may have gone",
        "shapes": [["path", {"d": "M.5 .25l.25 .25l-.25 .25l-.25-.25z", "class": "stale"}]]},
  "+": {"name": "picked", "fired": true, "means": "a shot of a volley that has yet to land",
        "shapes": [["path", {"d": "M.5 .25v.5M.25 .5h.5", "class": "picked"}]]}
};
