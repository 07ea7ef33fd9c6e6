! The C functions of tamarack.h, for the module tamarack.
module tamarack_c
  use, intrinsic :: iso_c_binding
  implicit none
  public

  ! Each is spelt out, since gfortran 12 can lose VALUE on procedures that share an abstract interface.
  interface
    integer(c_int) function c_start() bind(c, name="tamarack_start")
      import
    end function

    integer(c_int) function c_stop() bind(c, name="tamarack_stop")
      import
    end function

    integer(c_int) function c_table_create(handle) bind(c, name="tamarack_table_create")
      import
      type(c_ptr) :: handle
    end function

    integer(c_int) function c_options_create(handle) bind(c, name="tamarack_options_create")
      import
      type(c_ptr) :: handle
    end function

    subroutine c_table_free(handle) bind(c, name="tamarack_table_free")
      import
      type(c_ptr), value :: handle
    end subroutine

    subroutine c_options_free(handle) bind(c, name="tamarack_options_free")
      import
      type(c_ptr), value :: handle
    end subroutine

    subroutine c_model_free(handle) bind(c, name="tamarack_model_free")
      import
      type(c_ptr), value :: handle
    end subroutine

    subroutine c_accumulator_free(handle) bind(c, name="tamarack_accumulator_free")
      import
      type(c_ptr), value :: handle
    end subroutine

    integer(c_int) function c_accumulator_add(handle, other) bind(c, name="tamarack_accumulator_add")
      import
      type(c_ptr), value :: handle, other
    end function

    integer(c_int) function c_accumulator_merge(handle, other) bind(c, name="tamarack_accumulator_merge")
      import
      type(c_ptr), value :: handle, other
    end function

    integer(c_int) function c_table_add_f64(table, name, values, rows) bind(c, name="tamarack_table_add_f64")
      import
      type(c_ptr), value :: table, values
      character(kind=c_char) :: name(*)
      integer(c_int64_t), value :: rows
    end function

    integer(c_int) function c_table_add_f32(table, name, values, rows) bind(c, name="tamarack_table_add_f32")
      import
      type(c_ptr), value :: table, values
      character(kind=c_char) :: name(*)
      integer(c_int64_t), value :: rows
    end function

    integer(c_int) function c_table_add_i32(table, name, values, rows) bind(c, name="tamarack_table_add_i32")
      import
      type(c_ptr), value :: table, values
      character(kind=c_char) :: name(*)
      integer(c_int64_t), value :: rows
    end function

    integer(c_int) function c_table_add_i64(table, name, values, rows) bind(c, name="tamarack_table_add_i64")
      import
      type(c_ptr), value :: table, values
      character(kind=c_char) :: name(*)
      integer(c_int64_t), value :: rows
    end function

    integer(c_int) function c_table_copy_f64(table, name, values, rows) bind(c, name="tamarack_table_copy_f64")
      import
      type(c_ptr), value :: table, values
      character(kind=c_char) :: name(*)
      integer(c_int64_t), value :: rows
    end function

    integer(c_int) function c_model_save(handle, path) bind(c, name="tamarack_model_save")
      import
      type(c_ptr), value :: handle
      character(kind=c_char) :: path(*)
    end function

    integer(c_int) function c_accumulator_save(handle, path) bind(c, name="tamarack_accumulator_save")
      import
      type(c_ptr), value :: handle
      character(kind=c_char) :: path(*)
    end function

    integer(c_int) function c_model_load(path, handle) bind(c, name="tamarack_model_load")
      import
      character(kind=c_char) :: path(*)
      type(c_ptr) :: handle
    end function

    integer(c_int) function c_accumulator_load(path, handle) bind(c, name="tamarack_accumulator_load")
      import
      character(kind=c_char) :: path(*)
      type(c_ptr) :: handle
    end function

    integer(c_int) function c_predict(model, table, values, length) bind(c, name="tamarack_predict")
      import
      type(c_ptr), value :: model, table
      real(c_double) :: values(*)
      integer(c_int64_t), value :: length
    end function

    integer(c_int) function c_predict_terms(model, table, values, length) bind(c, name="tamarack_predict_terms")
      import
      type(c_ptr), value :: model, table
      real(c_double) :: values(*)
      integer(c_int64_t), value :: length
    end function

    integer(c_int) function c_model_count(model, name, number) bind(c, name="tamarack_model_count")
      import
      type(c_ptr), value :: model
      character(kind=c_char) :: name(*)
      integer(c_int64_t) :: number
    end function

    integer(c_int) function c_model_find_group(model, name, number) bind(c, name="tamarack_model_find_group")
      import
      type(c_ptr), value :: model
      character(kind=c_char) :: name(*)
      integer(c_int64_t) :: number
    end function

    integer(c_int) function c_table_copy_padded(table, name, texts, width, rows) bind(c, name="tamarack_table_copy_padded")
      import
      type(c_ptr), value :: table
      character(kind=c_char) :: name(*), texts(*)
      integer(c_int64_t), value :: width, rows
    end function

    integer(c_int) function c_options_set(options, name, text) bind(c, name="tamarack_options_set")
      import
      type(c_ptr), value :: options
      character(kind=c_char) :: name(*), text(*)
    end function

    integer(c_int) function c_options_set_number(options, name, number) bind(c, name="tamarack_options_set_number")
      import
      type(c_ptr), value :: options
      character(kind=c_char) :: name(*)
      real(c_double), value :: number
    end function

    integer(c_int) function c_options_set_communicator(options, handle) bind(c, name="tamarack_options_set_communicator")
      import
      type(c_ptr), value :: options
      integer(c_int), value :: handle
    end function

    integer(c_int) function c_fit(table, formula, options, model) bind(c, name="tamarack_fit")
      import
      type(c_ptr), value :: table, options
      character(kind=c_char) :: formula(*)
      type(c_ptr) :: model
    end function

    integer(c_int) function c_predict_interval(model, table, coverage, se, lower, upper, rows) &
      bind(c, name="tamarack_predict_interval")
      import
      type(c_ptr), value :: model, table
      real(c_double), value :: coverage
      real(c_double) :: se(*), lower(*), upper(*)
      integer(c_int64_t), value :: rows
    end function

    integer(c_int) function c_predict_row(model, group, inputs, length, prediction) bind(c, name="tamarack_predict_row")
      import
      type(c_ptr), value :: model
      integer(c_int64_t), value :: group, length
      real(c_double) :: inputs(*), prediction
    end function

    integer(c_int) function c_model_name(model, list, number, name) bind(c, name="tamarack_model_name")
      import
      type(c_ptr), value :: model
      character(kind=c_char) :: list(*)
      integer(c_int64_t), value :: number
      type(c_ptr) :: name
    end function

    integer(c_int) function c_model_level(model, input, text, number) bind(c, name="tamarack_model_level")
      import
      type(c_ptr), value :: model
      character(kind=c_char) :: input(*), text(*)
      real(c_double) :: number
    end function

    integer(c_int) function c_model_reason(model, group, reason) bind(c, name="tamarack_model_reason")
      import
      type(c_ptr), value :: model
      integer(c_int64_t), value :: group
      type(c_ptr) :: reason
    end function

    integer(c_int) function c_model_get(model, group, field, values, length) bind(c, name="tamarack_model_get")
      import
      type(c_ptr), value :: model, values
      integer(c_int64_t), value :: group
      character(kind=c_char) :: field(*)
      integer(c_int64_t) :: length
    end function

    integer(c_int) function c_accumulator_create(formula, options, accumulator) bind(c, name="tamarack_accumulator_create")
      import
      character(kind=c_char) :: formula(*)
      type(c_ptr), value :: options
      type(c_ptr) :: accumulator
    end function

    integer(c_int) function c_accumulator_solve(accumulator, options, model) bind(c, name="tamarack_accumulator_solve")
      import
      type(c_ptr), value :: accumulator, options
      type(c_ptr) :: model
    end function

    type(c_ptr) function c_message() bind(c, name="tamarack_message")
      import
    end function

    integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
      import
      type(c_ptr), value :: text
    end function
  end interface

contains

  function to_c(text)
    character(*), intent(in) :: text
    character(len_trim(text) + 1, kind=c_char) :: to_c
    to_c = trim(text) // c_null_char
  end function

  subroutine from_c(address, text)
    type(c_ptr), intent(in) :: address
    character(:), allocatable, intent(out) :: text
    character(kind=c_char), pointer :: letters(:)
    call c_f_pointer(address, letters, [c_strlen(address)])
    allocate (character(size(letters)) :: text)
    if (size(letters) > 0) text = transfer(letters, text)
  end subroutine

end module
