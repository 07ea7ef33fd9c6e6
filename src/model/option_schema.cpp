#include "model/option_schema.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "terms/formula.hpp"

namespace tamarack::internal {
namespace {

Range from_to(double least, double most) { return {least, most}; }
Range above_up_to(double least, double most) { return {least, most, false}; }
Range between(double least, double most) { return {least, most, false, false}; }

template <class Member>
OptionValue option_value(const Member& member, const Option& option) {
  if constexpr (std::is_enum_v<Member>) {
    return split(option.placeholder, '|').at(static_cast<std::size_t>(member));
  } else if constexpr (std::is_same_v<Member, std::optional<double>>) {
    return member ? OptionValue(*member) : OptionValue();
  } else {
    return member;
  }
}

template <class Member>
bool parse_option(Member& member, const Option& option, const OptionValue& value) {
  const std::string text = text_of(value);
  if constexpr (std::is_same_v<Member, std::string>) {
    member = text;
  } else if constexpr (std::is_same_v<Member, std::vector<std::string>>) {
    member = text.empty() ? Member() : split_keys(text);
    if (const Member* list = std::get_if<Member>(&value)) member = *list;
  } else if constexpr (std::is_enum_v<Member>) {
    const std::vector<std::string> names = split(option.placeholder, '|');
    if (std::ranges::count(names, text) == 0) return false;
    member = static_cast<Member>(std::ranges::find(names, text) - names.begin());
  } else {
    const auto parse = option.placeholder == "SIZE" ? parse_bytes : parse_number;
    const std::optional<double> number = std::is_same_v<Member, bool> ? parse_value(text) : parse(text);
    if (!number || (std::is_same_v<Member, Index> && *number != std::floor(*number))) return false;
    member = static_cast<Member>(std::is_same_v<Member, Index> ? std::clamp(*number, -1e18, 1e18) : *number);
  }
  return true;
}

std::string what_it_takes(const Option& option) {
  const OptionValue initial = option.value_in({});
  if (std::holds_alternative<bool>(initial)) return "true or false";
  if (std::holds_alternative<Index>(initial)) return "a whole number";
  if (option.placeholder == "SIZE") return "a size such as 500M or 4G";
  const std::vector<std::string> names = split(option.placeholder, '|');
  return names.size() == 1 ? "a number"
                           : fmt::format("{} or {}", fmt::join(names.begin(), names.end() - 1, ", "), names.back());
}

std::string dashed(std::string name) {
  std::ranges::replace(name, '_', '-');
  return name;
}

}  // namespace

const std::vector<Option>& option_schema() {
  // NOLINTBEGIN(bugprone-macro-parentheses)
#define TAMARACK_ENTRY(path, member, ...)                                                          \
  {.name = #member,                                                                                \
   .get = [](const FitOptions& all, const Option& own) { return option_value(path.member, own); }, \
   .set = [](FitOptions& all, const Option& own,                                                   \
             const OptionValue& value) { return parse_option(path.member, own, value); },          \
   __VA_ARGS__},
#define TAMARACK_OPTION(Type, member, initial, ...) TAMARACK_ENTRY(all, member, __VA_ARGS__)
#define TAMARACK_SOLVER_SETTINGS
#define TAMARACK_SOLVER_OPTION(Type, member, initial, ...) TAMARACK_ENTRY(all.solving, member, __VA_ARGS__)
  // NOLINTEND(bugprone-macro-parentheses)
  static const std::vector<Option> schema{
#include <tamarack/options.def>
  };
#undef TAMARACK_ENTRY
  return schema;
}

std::string text_of(const OptionValue& value) {
  if (const auto* list = std::get_if<std::vector<std::string>>(&value)) return fmt::format("{}", fmt::join(*list, ","));
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
  if (const auto* whole = std::get_if<Index>(&value)) return std::to_string(*whole);
  return std::holds_alternative<double>(value) ? format_number(std::get<double>(value)) : "";
}

void check_ranges(const FitOptions& options) {
  for (const Option& option : option_schema()) {
    const OptionValue value = option.value_in(options);
    if (!std::holds_alternative<double>(value) && !std::holds_alternative<Index>(value)) continue;
    const double number = parse_number(text_of(value)).value_or(missing);
    const auto& [least, most, includes_least, includes_most] = option.range;
    if ((includes_least ? number >= least : number > least) && (includes_most ? number <= most : number < most))
      continue;
    throw UsageError(fmt::format(
        "{} must be {} {}{}, not {}", dashed(option.name), includes_least ? "at least" : "above", least,
        most == infinity ? "" : (includes_most ? " and at most " : " and below ") + format_number(most), number));
  }
}

}  // namespace tamarack::internal

void tamarack::set_option(FitOptions& options, const std::string& name, const std::string& text) {
  const std::string wanted = internal::dashed(name.starts_with("--") ? name.substr(2) : name);
  std::vector<std::string> known;
  for (const internal::Option& option : internal::option_schema()) {
    if (known.emplace_back(internal::dashed(option.name)) != wanted) continue;
    if (option.set(options, option, text)) return;
    throw UsageError("the option " + name + " takes " + internal::what_it_takes(option) + ", not " + in_quotes(text));
  }
  throw UsageError("unknown option " + in_quotes(name) + suggest(name, known));
}

std::vector<tamarack::Description> tamarack::describe_options() {
  std::vector<Description> all;
  for (const internal::Option& option : internal::option_schema()) {
    const std::string initial = option.placeholder.empty() ? "" : internal::text_of(option.value_in({}));
    all.push_back({internal::dashed(option.name), option.placeholder,
                   option.help + (initial.empty() ? "" : " (default " + initial + ")")});
  }
  return all;
}
