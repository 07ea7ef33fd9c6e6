// An input damages a stored model, which is then loaded and used. Changed bytes would mostly fail HDF5's checksums, so
// it is a list of edits between semicolons:
//
//   put PATH PLACE NUMBER   one value of a dataset       numbers PATH N...   a new dataset
//   set GROUP NAME TEXT     an attribute                 texts PATH T...     a new dataset
//   byte PLACE NUMBER       one byte of the file         drop PATH
//
// An edit removes the file's own checksum, which would refuse nearly all, unless the input starts with `sealed`.
#include <cmath>
#include <filesystem>
#include <fstream>

#include <unistd.h>

#include "api/cpp/access.hpp"
#include "core/text.hpp"
#include "explain/coefficients.hpp"
#include "explain/curves.hpp"
#include "fuzz/target.hpp"
#include "io/hdf5/output.hpp"
#include "report/charts.hpp"
#include "report/summary.hpp"

namespace tamarack::internal::test {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

struct Files {
  Files() {
    const std::string formula =
        "y ~ s(x, k=2) + f(hour(t), m=1, cyclic=True) + c(lag(c, '1d')) + pid(ewm(z, 0.5), w=2) + rbf(x, n_centers=2)"
        " + t(z, n_trees=2, max_depth=1, split_strategy='quantile') + te(l(t), c(weekday(t), topo='fourier'))";
    FitOptions options{{"g"}, "t", "", -2};
    options.covariance = true;
    tamarack::fit(ExecutionSpace(), published(small_table()), tamarack::Formula(formula), options).save(sound);
  }
  ~Files() {
    unlink(sound.c_str());
    unlink(damaged.c_str());
  }
  Files(const Files&) = delete;
  Files(Files&&) = delete;
  Files& operator=(const Files&) = delete;
  Files& operator=(Files&&) = delete;

  std::string sound = fs::temp_directory_path() / ("tamarack-fuzz-" + std::to_string(getpid()));
  std::string damaged = sound + ".h5";
};

double number_in(const Words& words, std::size_t place) {
  return place < words.size() ? parse_number(words[place]).value_or(0) : 0;
}

std::size_t place_in(const Words& words, std::size_t place, std::size_t count) {
  const double number = std::fabs(number_in(words, place));
  return number < 1e9 ? static_cast<std::size_t>(number) % count : 0;
}

void edit(const std::string& path, const Words& words, bool stays_sealed) {
  const hdf5::QuietErrors quiet;
  const hdf5::Handle file(H5Fopen(path.c_str(), H5F_ACC_RDWR, H5P_DEFAULT), "open");
  std::vector<Index> reserved;
  const hdf5::OutputGroup root(H5Gopen2(file.id(), "/", H5P_DEFAULT), "edit", reserved);
  if (!stays_sealed) H5Adelete(file.id(), "checksum");
  const char* name = words[1].c_str();
  const Words rest(words.begin() + 2, words.end());
  if (words[0] == "put") {
    const hdf5::Object dataset(H5Dopen2(file.id(), name, H5P_DEFAULT), "put");
    std::vector<double> values = dataset.numbers<double>();
    if (!values.empty()) values[place_in(rest, 0, values.size())] = number_in(rest, 1);
    H5Dwrite(dataset.id(), H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data());
  } else if (words[0] == "set" && rest.size() > 1) {
    H5Adelete_by_name(file.id(), name, rest[0].c_str(), H5P_DEFAULT);
    const std::optional<double> number = parse_number(rest[1]);
    number ? root.add_attribute(name, rest[0], H5T_NATIVE_DOUBLE, &*number) : root.set(rest[0], rest[1], name);
  } else {
    H5Ldelete(file.id(), name, H5P_DEFAULT);
    std::vector<double> numbers(rest.size());
    for (std::size_t i = 0; i < rest.size(); ++i) numbers[i] = number_in(rest, i);
    if (words[0] == "numbers") root.add(name, numbers);
    if (words[0] == "texts") root.add(name, rest);
  }
}

void use(const ModelFile& file) {
  static_cast<void>(summary_text(file));
  const Model model = file.load({0, file.outline().groups()}, true);
  const Model first = file.load({0, 1}, true);
  for (Index term = 0; first.fits.status(0) == Status::ok && term < std::ssize(first.basis.formula().terms);
       term += 3) {
    static_cast<void>(term_chart("", TermTracer(ExecutionSpace(), first).trace(term), {}));
  }
  static_cast<void>(Coefficients(model).table(ExecutionSpace(), model));
  static_cast<void>(Curves(model, 2).table(ExecutionSpace(), model));
  // Later rows, which go on from the stored history.
  Table table = select_columns(take_rows(small_table(), list_of({0, 2})), {"g", "x", "z", "c"});
  table.add("t", Column({0, 0}, {"1970-01-21"}));
  static_cast<void>(Access::publish(model).predict(
      ExecutionSpace(), published(table), {true, model.options.covariance ? std::optional(0.9) : std::nullopt}));
}

}  // namespace

void try_input(const std::string& input) {
  static const Files files;
  fs::copy_file(files.sound, files.damaged, fs::copy_options::overwrite_existing);
  std::vector<Words> bytes;
  for (const std::string& line : split(input, ';')) {
    const Words words = split(line, ' ');
    if (words.size() > 1)
      words[0] == "byte" ? bytes.push_back(words) : edit(files.damaged, words, input.starts_with("sealed"));
  }
  for (const Words& words : bytes) {
    std::fstream file(files.damaged, std::ios::in | std::ios::out | std::ios::binary);
    file.seekp(static_cast<Index>(place_in(words, 1, fs::file_size(files.damaged))));
    file.put(static_cast<char>(place_in(words, 2, 256)));
  }
  use(ModelFile(files.damaged));
}

}  // namespace tamarack::internal::test

/// HDF5 itself leaks a block of metadata whose checksum is wrong.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" const char* __lsan_default_suppressions() { return "leak:libhdf5"; }
