! The Fortran side of bindings.cpp.
subroutine fit_and_predict_in_fortran(columns, rows, formula, length, out) bind(c)
  use, intrinsic :: iso_c_binding
  use tamarack
  implicit none
  integer(c_int), value :: rows, length
  real(c_double), target :: columns(rows, 10)
  character(kind=c_char) :: formula(length)
  real(c_double) :: out(rows)
  character(4), parameter :: names(10) = [character(4) :: "g", "y", "x0", "x1", "x2", "x3", "x4", "x5", "kind", "day"]
  type(tamarack_table) :: table
  type(tamarack_options) :: options
  type(tamarack_model) :: model
  integer :: i, stat

  do i = 1, size(names)
    call table%add(names(i), columns(:, i), stat)
  end do
  call options%set("group", "g", stat)
  call options%set("ap", -5.0_c_double, stat)
  call model%fit(table, transfer(formula, repeat(" ", length)), stat, options)
  call model%predict(table, out, stat)
  if (stat /= tamarack_ok) error stop "the Fortran run failed"
  call model%free()
  call options%free()
  call table%free()
end subroutine
