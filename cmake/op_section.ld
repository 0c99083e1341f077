/* Gives the table of op families its bounds when the static library is made. A user's linker then
   sees an ordinary section that is in use, and keeps it even when it collects garbage. */
SECTIONS {
  tenon_ops : {
    HIDDEN(__start_tenon_ops = .);
    KEEP(*(tenon_ops))
    HIDDEN(__stop_tenon_ops = .);
  }
}
