! Makes every call of the Fortran module. With MPI, each rank has a share of the rows. Rank 0 writes its data and
! results to fortran.csv, for comparison with the program's.
program every_call
  use, intrinsic :: iso_fortran_env
  use mpi_f08
  use tamarack
  implicit none
  integer, parameter :: rows = 240
  character(*), parameter :: formula = "y ~ s(x, min=-1, max=1) + c(day, levels='a|b c')"
  integer(int64), target :: site(rows)
  real(real32), target :: x(rows)
  real(real64), target :: y(rows)
  character(5) :: day(rows)
  real(real64) :: fitted(rows), streamed(rows), se(rows), lower(rows), upper(rows), parts(rows, 3), one, level
  real(real64) :: forecast(rows), errors(7), shared(7), quantiles(rows, 2)
  real(real64), allocatable :: values(:)
  character(:), allocatable :: text
  type(tamarack_table) :: whole, own
  type(tamarack_options) :: options, timed
  type(tamarack_model) :: model, other
  type(tamarack_accumulator) :: sums, empty
  type(tamarack_result) :: found, scores, leads
  type(tamarack_stepper) :: stepper
  integer(int64) :: length
  integer :: i, rank, ranks, stat, unit, start, mine

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  site = [(i/100, i=1, rows)]
  x = [(sin(1.3*i), i=1, rows)]
  day = merge("a  ", "b c", [(mod(i, 7) < 3, i=1, rows)])
  y = site + x**2 + merge(1, 0, day == "a") + 0.1_real64*cos(50.0_real64*x)

  call model%fit(whole, formula, stat); call expect(tamarack_not_started)
  call tamarack_start(stat); call expect(tamarack_ok)
  call model%predict(whole, fitted, stat); call expect(tamarack_bad_call)
  call fill(whole, 1, rows)
  ! With three ranks, the last has no rows.
  call fill(own, 1 + min(rows, rank*150), merge(rows, min(rows, (rank + 1)*150), rank + 1 == ranks))
  call options%set("group", "site", stat); call expect(tamarack_ok)
  call options%set("covariance", .true., stat); call expect(tamarack_ok)
  call options%set("gamma", 1.2_real64, stat); call expect(tamarack_ok)
  call options%set_communicator(MPI_COMM_NULL, stat)
  call model%fit(own, formula, stat, options); call expect(tamarack_bad_call)
  call options%set_communicator(MPI_COMM_WORLD, stat); call expect(tamarack_ok)
  call model%fit(own, formula, stat, options); call expect(tamarack_ok)
  call model%fit(own, "y ~ z(x)", stat, options); call expect(tamarack_bad_call)
  call require(index(tamarack_message(), "unknown term") > 0)

  call model%predict(whole, fitted(2:), stat); call expect(tamarack_bad_call)
  call model%predict(whole, fitted, stat); call expect(tamarack_ok)
  call model%predict_interval(whole, 0.9_real64, se, lower(2:), upper, stat); call expect(tamarack_bad_call)
  call model%predict_interval(whole, 0.9_real64, se, lower, upper, stat); call expect(tamarack_ok)
  call model%predict_quantiles(whole, [0.5_real64], quantiles, stat); call expect(tamarack_bad_call)
  call model%predict_quantiles(whole, [0.5_real64, 0.95_real64], quantiles, stat); call expect(tamarack_ok)
  call require(all(abs(quantiles(:, 1) - fitted) + abs(quantiles(:, 2) - upper) < 1e-9_real64))
  call model%predict_terms(whole, parts, stat); call expect(tamarack_ok)
  call require(all(abs(sum(parts, 2) - fitted) < 1e-12_real64))
  call model%find_group("2", i, stat); call require(i == 3)
  call model%level("day", day(rows), level, stat); call expect(tamarack_ok)
  call model%predict_row(i, [real(x(rows), real64), level], one, stat); call require(abs(one - fitted(rows)) < 1e-12_real64)
  call model%count("groups", i, stat); call require(i == 3)
  call model%name("terms", 2, text, stat); call require(text == "c(day)")
  call model%reason(1, text, stat); call require(len(text) == 0)
  call model%get(1, "rows", values, stat); call require(nint(values(1)) == 99)

  call model%coefficients(found, stat); call expect(tamarack_ok)
  call found%size(length, i, stat); call require(length == 9 .and. i == 6)
  call found%name(3, text, stat); call require(text == "parameter")
  call found%text("parameter", 9_int64, text, stat); call require(text == "b c")
  call found%numbers("estimate", values, stat); call expect(tamarack_ok)
  call require(abs(values(7) - parts(rows, 1)) + abs(values(8) - parts(rows, 3)) < 1e-12_real64)
  call model%curves(10, found, stat); call expect(tamarack_ok)
  call found%numbers("x", values, stat); call require(size(values) == 36 .and. abs(values(10) - 1) < 1e-12_real64)
  call found%free()

  call model%score(whole, errors, stat); call expect(tamarack_ok)
  call require(abs(errors(2) - sqrt(sum((fitted - y)**2)/rows)) < 1e-12_real64)
  call other%search(own, "y ~ s(x, ap=A)", "A=4,-6", "", stat, options, own); call expect(tamarack_ok)
  call other%get(1, "ap", values, stat); call require(nint(values(1)) == -6)
  call timed%set("time", "t", stat); call timed%set("from", "2024-01-09", stat)
  call whole%backtest("y ~ s(x)", "1d", "", .false., forecast, errors, stat, timed); call expect(tamarack_ok)
  call require(nint(errors(1)) == 49)
  call timed%set_communicator(MPI_COMM_WORLD, stat)
  call own%backtest("y ~ s(x)", "1d", "", .false., streamed(:mine), shared, stat, timed); call expect(tamarack_ok)
  call require(all(abs(shared - errors) < 1e-6_real64))
  ! Rows before the first origin are NaN, which is not greater than anything.
  call require(.not. any(abs(streamed(:mine) - forecast(start:start + mine - 1)) > 1e-6_real64))

  call keep_up()

  call sums%create(formula, stat, options); call expect(tamarack_ok)
  call empty%create(formula, stat, options); call expect(tamarack_ok)
  call sums%add(own, stat); call expect(tamarack_ok)
  call sums%merge(empty, stat); call expect(tamarack_ok)
  if (rank == 0) call sums%save("sums.h5", stat)
  if (rank == 0) call sums%load("sums.h5", stat)
  call expect(tamarack_ok)
  call sums%solve(other, stat, options); call expect(tamarack_ok)
  if (rank == 0) call other%save("streamed.h5", stat)
  if (rank == 0) call other%load("streamed.h5", stat)
  call other%predict(whole, streamed, stat); call expect(tamarack_ok)

  if (rank == 0) then
    open (newunit=unit, file="fortran.csv")
    write (unit, "(a)") "site,day,x,y,fitted,streamed,upper"
    do i = 1, rows
      write (unit, "(i0, ',', a, 5(',', es24.16))") site(i), trim(day(i)), x(i), y(i), fitted(i), streamed(i), upper(i)
    end do
    close (unit)
  end if
  call whole%free(); call own%free(); call options%free(); call timed%free()
  call model%free(); call other%free(); call sums%free(); call empty%free()
  call tamarack_stop(stat); call expect(tamarack_ok)
  call MPI_Finalize()

contains

  subroutine keep_up()
    type(tamarack_options) :: adapting
    integer(int64) :: counts(3)
    real(real64) :: above
    call timed%set("interval", 0.8_real64, stat); call expect(tamarack_ok)
    call own%backtest_tables("y ~ s(x)", "1d", "", .false., found, scores, leads, stat, timed); call expect(tamarack_ok)
    call found%numbers("upper", values, stat); call require(size(values) == mine)
    call scores%numbers("coverage", values, stat); call require(values(1) > 0 .and. values(1) < 1)
    call leads%numbers("lead", values, stat); call require(nint(values(2)) == 3600)
    call own%combine("y", "x,site", found, stat, timed); call expect(tamarack_ok)
    call found%numbers("weight:x", values, stat); call require(all(values >= 0 .and. values <= 1))

    call adapting%set("time", "t", stat); call adapting%set("adapt", .true., stat)
    call adapting%set("until", "200", stat); call adapting%set("quantiles", "0.9", stat)
    call other%fit(whole, "y ~ s(x)", stat, adapting); call expect(tamarack_ok)
    call other%predict_table(whole, found, stat, adapting); call expect(tamarack_ok)
    call found%numbers("q0.9", values, stat); call expect(tamarack_ok)
    call stepper%create(other, stat); call expect(tamarack_ok)
    do i = 200, rows
      call stepper%quantile(1, real(i, real64), [real(x(i), real64)], 0.9_real64, above, stat); call expect(tamarack_ok)
      call require(abs(above - values(i)) < 1e-9_real64)
      call stepper%update(1, real(i, real64), [real(x(i), real64)], y(i), stat); call expect(tamarack_ok)
    end do
    call stepper%predict(1, 1.0_real64, [0.0_real64], one, stat); call expect(tamarack_bad_data)
    call other%score_table(whole, scores, stat, adapting); call expect(tamarack_ok)
    call scores%numbers("pinball", values, stat); call require(values(1) > 0)
    call other%update(whole, stat, counts); call require(all(counts == [rows - 199, 199, 0]))
    call stepper%model(other, stat); call expect(tamarack_ok)
    call other%update(whole, stat, counts); call require(counts(1) == 0)
    call stepper%free(); call adapting%free(); call found%free(); call scores%free(); call leads%free()
  end subroutine

  subroutine fill(table, first, last)
    type(tamarack_table), intent(inout) :: table
    integer, intent(in) :: first, last
    start = first
    mine = last - first + 1
    call table%copy("t", [(real(i, real64), i=first, last)], stat); call expect(tamarack_ok)
    call table%set_time_units("t", "hours since 2024-01-01", "standard", stat); call expect(tamarack_ok)
    call table%add("site", site(first:last), stat); call expect(tamarack_ok)
    call table%add("x", x(first:last), stat); call expect(tamarack_ok)
    call table%copy("y", y(first:last) + 0, stat); call expect(tamarack_ok)
    call table%copy("day", day(first:last), stat); call expect(tamarack_ok)
  end subroutine

  subroutine expect(status)
    integer, intent(in) :: status
    call require(stat == status)
  end subroutine

  subroutine require(holds)
    logical, intent(in) :: holds
    integer, save :: checks = 0
    checks = checks + 1
    if (holds) return
    write (error_unit, *) "check", checks, "failed with status", stat, tamarack_message()
    call MPI_Abort(MPI_COMM_WORLD, 1)
  end subroutine

end program
