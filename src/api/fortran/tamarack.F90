! Tamarack for Fortran. docs/library.md is its manual, and tamarack.h describes each call.
!
! Every call ends with `stat`. After an error, tamarack_message() names the cause. Groups, terms and inputs count from 1.
! Assignment copies only a handle, so free each object once.
module tamarack
  use, intrinsic :: iso_c_binding
  use, intrinsic :: ieee_arithmetic, only: ieee_value, ieee_quiet_nan
#if WITH_MPI
  use mpi_f08, only: MPI_Comm
#endif
  use tamarack_c
  implicit none
  private
  public :: tamarack_start, tamarack_stop, tamarack_message

  integer, parameter, public :: tamarack_ok = 0, tamarack_bad_data = 1, tamarack_bad_call = 2, &
                                tamarack_groups_failed = 3, tamarack_not_started = 4, tamarack_out_of_memory = 5

  type, public :: tamarack_table
    private
    type(c_ptr) :: handle = c_null_ptr
  contains
    procedure, private :: add_f64, add_f32, add_i32, add_i64, copy_f64, copy_texts
    ! `add` keeps the address, so it takes only a contiguous array that is a target.
    generic :: add => add_f64, add_f32, add_i32, add_i64
    generic :: copy => copy_f64, copy_texts
    procedure :: set_time_units, backtest, backtest_tables, combine, free => free_table
  end type

  type, public :: tamarack_options
    private
    type(c_ptr) :: handle = c_null_ptr
  contains
    procedure, private :: set_text, set_number, set_flag
    generic :: set => set_text, set_number, set_flag
#if WITH_MPI
    procedure :: set_communicator
#endif
    procedure :: free => free_options
  end type

  type, public :: tamarack_result
    private
    type(c_ptr) :: handle = c_null_ptr
  contains
    procedure :: size => result_size, name => result_name, numbers => result_numbers, text => result_text
    procedure :: free => free_result
  end type

  type, public :: tamarack_model
    private
    type(c_ptr) :: handle = c_null_ptr
  contains
    procedure :: fit, search, score, predict, predict_terms, predict_interval, predict_quantiles, predict_row
    procedure :: predict_table, score_table, update, find_group, level, reason, get, coefficients, curves
    procedure :: count => count_of, name => name_of, save => save_model, load => load_model, free => free_model
  end type

  type, public :: tamarack_accumulator
    private
    type(c_ptr) :: handle = c_null_ptr
  contains
    procedure :: create, solve
    procedure :: add => add_rows, merge => merge_rows
    procedure :: save => save_accumulator, load => load_accumulator, free => free_accumulator
  end type

  type, public :: tamarack_stepper
    private
    type(c_ptr) :: handle = c_null_ptr
  contains
    procedure :: create => create_stepper, predict => step_predict, quantile => step_quantile, update => step_update
    procedure :: model => stepped_model, free => free_stepper
  end type

contains

  subroutine tamarack_start(stat)
    integer, intent(out) :: stat
    stat = c_start()
  end subroutine

  subroutine tamarack_stop(stat)
    integer, intent(out) :: stat
    stat = c_stop()
  end subroutine

  function tamarack_message() result(text)
    character(:), allocatable :: text
    call from_c(c_message(), text)
  end function

  integer function open_table(self) result(stat)
    class(tamarack_table), intent(inout) :: self
    stat = tamarack_ok
    if (.not. c_associated(self%handle)) stat = c_table_create(self%handle)
  end function

  ! A pointer that is not associated is absent here. It gets a row and no address, which is an error.
  integer(c_int64_t) function rows_of(values)
    type(*), optional, intent(in) :: values(:)
    rows_of = 1
    if (present(values)) rows_of = size(values, kind=c_int64_t)
  end function

  type(c_ptr) function address_of(values)
    type(*), optional, target, intent(in) :: values(:)
    address_of = c_null_ptr
    if (present(values) .and. rows_of(values) > 0) address_of = c_loc(values)
  end function

  subroutine add_f64(self, name, values, stat)
    class(tamarack_table), intent(inout) :: self
    character(*), intent(in) :: name
    real(c_double), pointer, contiguous, intent(in) :: values(:)
    integer, intent(out) :: stat
    stat = open_table(self)
    if (stat == tamarack_ok) stat = c_table_add_f64(self%handle, to_c(name), address_of(values), rows_of(values))
  end subroutine

  subroutine add_f32(self, name, values, stat)
    class(tamarack_table), intent(inout) :: self
    character(*), intent(in) :: name
    real(c_float), pointer, contiguous, intent(in) :: values(:)
    integer, intent(out) :: stat
    stat = open_table(self)
    if (stat == tamarack_ok) stat = c_table_add_f32(self%handle, to_c(name), address_of(values), rows_of(values))
  end subroutine

  subroutine add_i32(self, name, values, stat)
    class(tamarack_table), intent(inout) :: self
    character(*), intent(in) :: name
    integer(c_int32_t), pointer, contiguous, intent(in) :: values(:)
    integer, intent(out) :: stat
    stat = open_table(self)
    if (stat == tamarack_ok) stat = c_table_add_i32(self%handle, to_c(name), address_of(values), rows_of(values))
  end subroutine

  subroutine add_i64(self, name, values, stat)
    class(tamarack_table), intent(inout) :: self
    character(*), intent(in) :: name
    integer(c_int64_t), pointer, contiguous, intent(in) :: values(:)
    integer, intent(out) :: stat
    stat = open_table(self)
    if (stat == tamarack_ok) stat = c_table_add_i64(self%handle, to_c(name), address_of(values), rows_of(values))
  end subroutine

  subroutine copy_f64(self, name, values, stat)
    class(tamarack_table), intent(inout) :: self
    character(*), intent(in) :: name
    real(c_double), target, contiguous, intent(in) :: values(:)
    integer, intent(out) :: stat
    stat = open_table(self)
    if (stat == tamarack_ok) stat = c_table_copy_f64(self%handle, to_c(name), address_of(values), rows_of(values))
  end subroutine

  subroutine copy_texts(self, name, texts, stat)
    class(tamarack_table), intent(inout) :: self
    character(*), intent(in) :: name, texts(:)
    integer, intent(out) :: stat
    stat = open_table(self)
    if (stat /= tamarack_ok) return
    stat = c_table_copy_padded(self%handle, to_c(name), texts, len(texts, c_int64_t), size(texts, kind=c_int64_t))
  end subroutine

  subroutine set_time_units(self, name, units, calendar, stat)
    class(tamarack_table), intent(inout) :: self
    character(*), intent(in) :: name, units, calendar
    integer, intent(out) :: stat
    stat = c_table_set_time_units(self%handle, to_c(name), to_c(units), to_c(calendar))
  end subroutine

  ! A blank window fits all earlier rows.
  subroutine backtest(self, formula, every, window, one_step, predictions, errors, stat, options)
    class(tamarack_table), intent(in) :: self
    character(*), intent(in) :: formula, every, window
    logical, intent(in) :: one_step
    real(c_double), intent(inout) :: predictions(:), errors(7)
    integer, intent(out) :: stat
    type(tamarack_options), intent(in) :: options
    stat = c_backtest(self%handle, to_c(formula), options%handle, to_c(every), to_c(window), merge(1, 0, one_step), &
                      predictions, size(predictions, kind=c_int64_t), errors)
  end subroutine

  integer function open_options(self) result(stat)
    class(tamarack_options), intent(inout) :: self
    stat = tamarack_ok
    if (.not. c_associated(self%handle)) stat = c_options_create(self%handle)
  end function

  type(c_ptr) function handle_of(options)
    type(tamarack_options), intent(in), optional :: options
    handle_of = c_null_ptr
    if (present(options)) handle_of = options%handle
  end function

  subroutine set_text(self, name, text, stat)
    class(tamarack_options), intent(inout) :: self
    character(*), intent(in) :: name, text
    integer, intent(out) :: stat
    stat = open_options(self)
    if (stat == tamarack_ok) stat = c_options_set(self%handle, to_c(name), to_c(text))
  end subroutine

  subroutine set_number(self, name, number, stat)
    class(tamarack_options), intent(inout) :: self
    character(*), intent(in) :: name
    real(c_double), intent(in) :: number
    integer, intent(out) :: stat
    stat = open_options(self)
    if (stat == tamarack_ok) stat = c_options_set_number(self%handle, to_c(name), number)
  end subroutine

  subroutine set_flag(self, name, flag, stat)
    class(tamarack_options), intent(inout) :: self
    character(*), intent(in) :: name
    logical, intent(in) :: flag
    integer, intent(out) :: stat
    call set_text(self, name, merge("1", "0", flag), stat)
  end subroutine

#if WITH_MPI
  subroutine set_communicator(self, communicator, stat)
    class(tamarack_options), intent(inout) :: self
    type(MPI_Comm), intent(in) :: communicator
    integer, intent(out) :: stat
    stat = open_options(self)
    if (stat == tamarack_ok) stat = c_options_set_communicator(self%handle, communicator%MPI_VAL)
  end subroutine
#endif

  ! A call that fails leaves the older model.
  subroutine replace_model(self, made)
    class(tamarack_model), intent(inout) :: self
    type(c_ptr), intent(in) :: made
    if (.not. c_associated(made)) return
    call c_model_free(self%handle)
    self%handle = made
  end subroutine

  subroutine fit(self, table, formula, stat, options)
    class(tamarack_model), intent(inout) :: self
    type(tamarack_table), intent(in) :: table
    character(*), intent(in) :: formula
    integer, intent(out) :: stat
    type(tamarack_options), intent(in), optional :: options
    type(c_ptr) :: made
    made = c_null_ptr
    stat = c_fit(table%handle, to_c(formula), handle_of(options), made)
    call replace_model(self, made)
  end subroutine

  ! With a table to validate on, validate_from is blank.
  subroutine search(self, table, formula, lists, validate_from, stat, options, validate)
    class(tamarack_model), intent(inout) :: self
    type(tamarack_table), intent(in) :: table
    character(*), intent(in) :: formula, lists, validate_from
    integer, intent(out) :: stat
    type(tamarack_options), intent(in), optional :: options
    type(tamarack_table), intent(in), optional :: validate
    type(c_ptr) :: made, other
    made = c_null_ptr
    other = c_null_ptr
    if (present(validate)) other = validate%handle
    stat = c_search(table%handle, to_c(formula), handle_of(options), to_c(lists), to_c(validate_from), other, made)
    call replace_model(self, made)
  end subroutine

  subroutine score(self, table, errors, stat, options)
    class(tamarack_model), intent(in) :: self
    type(tamarack_table), intent(in) :: table
    real(c_double), intent(inout) :: errors(:)
    integer, intent(out) :: stat
    type(tamarack_options), intent(in), optional :: options
    stat = c_score(self%handle, table%handle, handle_of(options), errors, size(errors, kind=c_int64_t))
  end subroutine

  subroutine load_model(self, path, stat)
    class(tamarack_model), intent(inout) :: self
    character(*), intent(in) :: path
    integer, intent(out) :: stat
    type(c_ptr) :: made
    made = c_null_ptr
    stat = c_model_load(to_c(path), made)
    call replace_model(self, made)
  end subroutine

  subroutine save_model(self, path, stat)
    class(tamarack_model), intent(in) :: self
    character(*), intent(in) :: path
    integer, intent(out) :: stat
    stat = c_model_save(self%handle, to_c(path))
  end subroutine

  subroutine predict(self, table, predictions, stat)
    class(tamarack_model), intent(in) :: self
    type(tamarack_table), intent(in) :: table
    real(c_double), intent(inout) :: predictions(:)
    integer, intent(out) :: stat
    stat = c_predict(self%handle, table%handle, predictions, size(predictions, kind=c_int64_t))
  end subroutine

  ! contributions(row, 1) is the intercept, and each term follows.
  subroutine predict_terms(self, table, contributions, stat)
    class(tamarack_model), intent(in) :: self
    type(tamarack_table), intent(in) :: table
    real(c_double), intent(inout) :: contributions(:, :)
    integer, intent(out) :: stat
    integer :: terms
    call count_of(self, "terms", terms, stat)
    if (stat /= tamarack_ok) return
    stat = c_predict_terms(self%handle, table%handle, contributions, &
                           merge(size(contributions, kind=c_int64_t), -1_c_int64_t, size(contributions, 2) == terms + 1))
  end subroutine

  subroutine predict_interval(self, table, coverage, se, lower, upper, stat)
    class(tamarack_model), intent(in) :: self
    type(tamarack_table), intent(in) :: table
    real(c_double), intent(in) :: coverage
    real(c_double), intent(inout) :: se(:), lower(:), upper(:)
    integer, intent(out) :: stat
    integer(c_int64_t) :: rows(3)
    rows = [size(se, kind=c_int64_t), size(lower, kind=c_int64_t), size(upper, kind=c_int64_t)]
    stat = c_predict_interval(self%handle, table%handle, coverage, se, lower, upper, &
                              merge(rows(1), -1_c_int64_t, all(rows == rows(1))))
  end subroutine

  ! quantiles(row, i) is at levels(i).
  subroutine predict_quantiles(self, table, levels, quantiles, stat)
    class(tamarack_model), intent(in) :: self
    type(tamarack_table), intent(in) :: table
    real(c_double), intent(in) :: levels(:)
    real(c_double), intent(inout) :: quantiles(:, :)
    integer, intent(out) :: stat
    stat = c_predict_quantiles(self%handle, table%handle, levels, size(levels, kind=c_int64_t), quantiles, &
                               merge(size(quantiles, kind=c_int64_t), -1_c_int64_t, size(quantiles, 2) == size(levels)))
  end subroutine

  subroutine predict_row(self, group, inputs, prediction, stat)
    class(tamarack_model), intent(in) :: self
    integer, intent(in) :: group
    real(c_double), contiguous, intent(in) :: inputs(:)
    real(c_double), intent(inout) :: prediction
    integer, intent(out) :: stat
    stat = c_predict_row(self%handle, group - 1_c_int64_t, inputs, size(inputs, kind=c_int64_t), prediction)
  end subroutine

  subroutine count_of(self, list, count, stat)
    class(tamarack_model), intent(in) :: self
    character(*), intent(in) :: list
    integer, intent(out) :: count, stat
    integer(c_int64_t) :: found
    found = 0
    stat = c_model_count(self%handle, to_c(list), found)
    count = int(found)
  end subroutine

  subroutine name_of(self, list, number, name, stat)
    class(tamarack_model), intent(in) :: self
    character(*), intent(in) :: list
    integer, intent(in) :: number
    character(:), allocatable, intent(out) :: name
    integer, intent(out) :: stat
    type(c_ptr) :: found
    stat = c_model_name(self%handle, to_c(list), number - 1_c_int64_t, found)
    if (stat == tamarack_ok) call from_c(found, name)
  end subroutine

  subroutine find_group(self, name, group, stat)
    class(tamarack_model), intent(in) :: self
    character(*), intent(in) :: name
    integer, intent(out) :: group, stat
    integer(c_int64_t) :: found
    found = -1
    stat = c_model_find_group(self%handle, to_c(name), found)
    group = int(found + 1)
  end subroutine

  subroutine level(self, input, text, number, stat)
    class(tamarack_model), intent(in) :: self
    character(*), intent(in) :: input, text
    real(c_double), intent(inout) :: number
    integer, intent(out) :: stat
    stat = c_model_level(self%handle, to_c(input), to_c(text), number)
  end subroutine

  subroutine reason(self, group, text, stat)
    class(tamarack_model), intent(in) :: self
    integer, intent(in) :: group
    character(:), allocatable, intent(out) :: text
    integer, intent(out) :: stat
    type(c_ptr) :: found
    stat = c_model_reason(self%handle, group - 1_c_int64_t, found)
    if (stat == tamarack_ok) call from_c(found, text)
  end subroutine

  subroutine get(self, group, field, values, stat)
    class(tamarack_model), intent(in) :: self
    integer, intent(in) :: group
    character(*), intent(in) :: field
    real(c_double), allocatable, target, intent(out) :: values(:)
    integer, intent(out) :: stat
    integer(c_int64_t) :: length
    stat = c_model_get(self%handle, group - 1_c_int64_t, to_c(field), c_null_ptr, length)
    if (stat /= tamarack_ok) return
    allocate (values(length))
    if (length > 0) stat = c_model_get(self%handle, group - 1_c_int64_t, to_c(field), c_loc(values), length)
  end subroutine

  subroutine replace_result(self, made)
    type(tamarack_result), intent(inout) :: self
    type(c_ptr), intent(in) :: made
    if (.not. c_associated(made)) return
    call c_result_free(self%handle)
    self%handle = made
  end subroutine

  subroutine coefficients(self, result, stat)
    class(tamarack_model), intent(in) :: self
    type(tamarack_result), intent(inout) :: result
    integer, intent(out) :: stat
    type(c_ptr) :: made
    made = c_null_ptr
    stat = c_coefficients(self%handle, made)
    call replace_result(result, made)
  end subroutine

  subroutine curves(self, points, result, stat)
    class(tamarack_model), intent(in) :: self
    integer, intent(in) :: points
    type(tamarack_result), intent(inout) :: result
    integer, intent(out) :: stat
    type(c_ptr) :: made
    made = c_null_ptr
    stat = c_curves(self%handle, int(points, c_int64_t), made)
    call replace_result(result, made)
  end subroutine

  subroutine result_size(self, rows, columns, stat)
    class(tamarack_result), intent(in) :: self
    integer(c_int64_t), intent(out) :: rows
    integer, intent(out) :: columns, stat
    integer(c_int64_t) :: found
    rows = 0
    found = 0
    stat = c_result_size(self%handle, rows, found)
    columns = int(found)
  end subroutine

  subroutine result_name(self, column, name, stat)
    class(tamarack_result), intent(in) :: self
    integer, intent(in) :: column
    character(:), allocatable, intent(out) :: name
    integer, intent(out) :: stat
    type(c_ptr) :: found
    stat = c_result_name(self%handle, column - 1_c_int64_t, found)
    if (stat == tamarack_ok) call from_c(found, name)
  end subroutine

  subroutine result_numbers(self, column, numbers, stat)
    class(tamarack_result), intent(in) :: self
    character(*), intent(in) :: column
    real(c_double), allocatable, intent(out) :: numbers(:)
    integer, intent(out) :: stat
    integer(c_int64_t) :: rows, columns
    stat = c_result_size(self%handle, rows, columns)
    if (stat /= tamarack_ok) return
    allocate (numbers(rows))
    stat = c_result_numbers(self%handle, to_c(column), numbers, rows)
  end subroutine

  subroutine result_text(self, column, row, text, stat)
    class(tamarack_result), intent(in) :: self
    character(*), intent(in) :: column
    integer(c_int64_t), intent(in) :: row
    character(:), allocatable, intent(out) :: text
    integer, intent(out) :: stat
    type(c_ptr) :: found
    stat = c_result_text(self%handle, to_c(column), row - 1, found)
    if (stat == tamarack_ok) call from_c(found, text)
  end subroutine

  subroutine replace_accumulator(self, made)
    class(tamarack_accumulator), intent(inout) :: self
    type(c_ptr), intent(in) :: made
    if (.not. c_associated(made)) return
    call c_accumulator_free(self%handle)
    self%handle = made
  end subroutine

  subroutine create(self, formula, stat, options)
    class(tamarack_accumulator), intent(inout) :: self
    character(*), intent(in) :: formula
    integer, intent(out) :: stat
    type(tamarack_options), intent(in), optional :: options
    type(c_ptr) :: made
    made = c_null_ptr
    stat = c_accumulator_create(to_c(formula), handle_of(options), made)
    call replace_accumulator(self, made)
  end subroutine

  subroutine load_accumulator(self, path, stat)
    class(tamarack_accumulator), intent(inout) :: self
    character(*), intent(in) :: path
    integer, intent(out) :: stat
    type(c_ptr) :: made
    made = c_null_ptr
    stat = c_accumulator_load(to_c(path), made)
    call replace_accumulator(self, made)
  end subroutine

  subroutine save_accumulator(self, path, stat)
    class(tamarack_accumulator), intent(in) :: self
    character(*), intent(in) :: path
    integer, intent(out) :: stat
    stat = c_accumulator_save(self%handle, to_c(path))
  end subroutine

  subroutine add_rows(self, table, stat)
    class(tamarack_accumulator), intent(inout) :: self
    type(tamarack_table), intent(in) :: table
    integer, intent(out) :: stat
    stat = c_accumulator_add(self%handle, table%handle)
  end subroutine

  subroutine merge_rows(self, other, stat)
    class(tamarack_accumulator), intent(inout) :: self
    type(tamarack_accumulator), intent(in) :: other
    integer, intent(out) :: stat
    stat = c_accumulator_merge(self%handle, other%handle)
  end subroutine

  subroutine solve(self, model, stat, options)
    class(tamarack_accumulator), intent(in) :: self
    type(tamarack_model), intent(inout) :: model
    integer, intent(out) :: stat
    type(tamarack_options), intent(in), optional :: options
    type(c_ptr) :: made
    made = c_null_ptr
    stat = c_accumulator_solve(self%handle, handle_of(options), made)
    call replace_model(model, made)
  end subroutine

#include "forecasts.inc"

  subroutine free_table(self)
    class(tamarack_table), intent(inout) :: self
    call c_table_free(self%handle)
    self%handle = c_null_ptr
  end subroutine

  subroutine free_options(self)
    class(tamarack_options), intent(inout) :: self
    call c_options_free(self%handle)
    self%handle = c_null_ptr
  end subroutine

  subroutine free_model(self)
    class(tamarack_model), intent(inout) :: self
    call c_model_free(self%handle)
    self%handle = c_null_ptr
  end subroutine

  subroutine free_result(self)
    class(tamarack_result), intent(inout) :: self
    call c_result_free(self%handle)
    self%handle = c_null_ptr
  end subroutine

  subroutine free_accumulator(self)
    class(tamarack_accumulator), intent(inout) :: self
    call c_accumulator_free(self%handle)
    self%handle = c_null_ptr
  end subroutine

end module
