! The even ranks each run one member of an ensemble, and fit one curve per station to all their rows together.
! It writes ensemble.h5.
program ensemble
  use, intrinsic :: iso_fortran_env, only: real64, error_unit
  use mpi_f08
  use tamarack
  implicit none
  type(MPI_Comm) :: members
  integer :: rank

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_split(MPI_COMM_WORLD, mod(rank, 2), rank, members)
  if (mod(rank, 2) == 0) call run_member()
  call MPI_Comm_free(members)
  call MPI_Finalize()

contains

  subroutine run_member()
    integer, parameter :: rows = 300
    integer, target :: station(rows)
    real(real64), target :: wind(rows), power(rows)
    type(tamarack_table) :: table
    type(tamarack_options) :: options
    type(tamarack_model) :: model
    real(real64) :: prediction
    integer :: i, stat

    station = [(mod(i, 3), i=1, rows)]
    wind = [(10 + 8*sin(0.7_real64*i + rank), i=1, rows)]
    power = (1 + station)*tanh(wind/4 - 2) + 0.05_real64*cos(37*wind)

    call tamarack_start(stat); call check(stat)
    call table%add("station", station, stat); call check(stat)
    call table%add("wind", wind, stat); call check(stat)
    call table%add("power", power, stat); call check(stat)
    call options%set("group", "station", stat); call check(stat)
    call options%set_communicator(members, stat); call check(stat)
    call model%fit(table, "power ~ s(wind)", stat, options); call check(stat)

    if (rank == 0) then
      call model%save("ensemble.h5", stat); call check(stat)
      call model%predict_row(2, [9.0_real64], prediction, stat); call check(stat)
      print "(f14.12)", prediction
    end if
    call model%free()
    call options%free()
    call table%free()
    call tamarack_stop(stat); call check(stat)
  end subroutine

  subroutine check(stat)
    integer, intent(in) :: stat
    if (stat == tamarack_ok) return
    write (error_unit, "(a)") tamarack_message()
    call MPI_Abort(MPI_COMM_WORLD, 1)
  end subroutine

end program
