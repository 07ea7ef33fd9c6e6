#include "model/all_levels.hpp"

namespace tamarack::internal {
namespace {

/// Where one group's columns in a basis come from, in one with fewer own levels.
class Widening {
 public:
  Widening(const Basis& narrow, const Basis& wide, const double* state) : narrow_(narrow), wide_(wide) {
    sources_.reserve(wide.size());
    lacked_.reserve(wide.size());
    for (Index term = 0; term < std::ssize(wide.formula().terms); ++term) add_term(term, state);
  }

  void copy(Per per, const double* from, double* to) const {
    const Index size = wide_.size();
    if (per == Per::learnt_value || per == Per::scale_learnt_value) {
      for (Index margin = 0; margin < std::ssize(wide_.formula().margins); ++margin) {
        std::copy_n(from + narrow_.state_offset(margin), wide_.state_offset(margin + 1) - wide_.state_offset(margin),
                    to + wide_.state_offset(margin));
      }
    } else if (per == Per::coefficient_pair) {
      const double zero = 0 * from[0];  // NaN in a group that has no fit
      for (Index i = 0; i < size; ++i) {
        const double* row = from + Index{sources_[i]} * narrow_.size();
        for (Index j = 0; j < size; ++j) to[i * size + j] = lacked_[i] == lacked_[j] ? row[sources_[j]] : zero;
      }
    } else {
      for (Index i = 0; i < size; ++i) to[i] = from[sources_[i]];
    }
  }

 private:
  void add_term(Index term, const double* state) {
    const Term& layout = wide_.formula().terms[term];
    std::vector<int> sources{0};
    std::vector<Index> lacked{0};
    for (int margin = layout.first_margin; margin < layout.first_margin + layout.margins; ++margin) {
      const std::vector<int> own = sources_in(margin, state + narrow_.state_offset(margin));
      const auto columns = static_cast<int>(narrow_.margin_shape(margin).columns);
      const int spare = own_levels_of(narrow_, margin) > 0 ? columns - 1 : -1;
      const Index count = std::ssize(own);
      const std::vector<int> outer = std::exchange(sources, std::vector<int>(sources.size() * count));
      const std::vector<Index> outer_lacked = std::exchange(lacked, std::vector<Index>(sources.size()));
      for (Index i = 0; i < std::ssize(outer); ++i) {
        for (Index j = 0; j < count; ++j) {
          sources[i * count + j] = outer[i] * columns + own[j];
          lacked[i * count + j] = outer_lacked[i] * (count + 1) + (own[j] == spare ? j + 1 : 0);
        }
      }
    }
    for (const int source : sources) sources_.push_back(static_cast<int>(narrow_.columns(term).begin) + source);
    lacked_.insert(lacked_.end(), lacked.begin(), lacked.end());
  }

  static int own_levels_of(const Basis& basis, int margin) {
    const Category* category = std::get_if<Category>(&basis.formula().margins[margin].effect);
    return category != nullptr ? category->own_levels : 0;
  }

  [[nodiscard]] std::vector<int> sources_in(int margin, const double* levels) const {
    const int own = own_levels_of(narrow_, margin);
    const auto columns = static_cast<int>(wide_.margin_shape(margin).columns);
    std::vector<int> sources(columns, own);
    if (own == 0 || own_levels_of(wide_, margin) > 0) {
      std::iota(sources.begin(), sources.begin() + (own == 0 ? columns : own), 0);
      return sources;
    }
    for (int place = 0; place < own; ++place) {
      if (levels[place] >= 0 && levels[place] < columns) sources[static_cast<std::size_t>(levels[place])] = place;
    }
    return sources;
  }

  const Basis& narrow_;
  const Basis& wide_;
  std::vector<int> sources_{0};
  /// Tells apart the lacked levels that share a source, since they are independent. It is 0 for the group's own.
  std::vector<Index> lacked_{0};
};

bool is_by_coefficient(Per per) { return per == Per::coefficient || per == Per::coefficient_pair; }
bool is_of_scale(Per per) { return per == Per::scale_coefficient || per == Per::scale_learnt_value; }

/// To the full basis, or to that of the scale.
Widening to_all_levels(const Model& model, bool of_scale, Index group) {
  const Basis& basis = of_scale ? *model.basis.scale() : model.basis;
  return {basis, basis.full(), row_of(of_scale ? model.fits.scale_state : model.fits.state, group)};
}

/// Calls `visit(field, matrix...)` for the results that are matrices of floats.
template <class Visitor, class... Fits>
void for_each_matrix(const Visitor& visit, Fits&... fits) {
  for_each_result(
      [&](const ResultField& field, auto&... views) {
        if constexpr ((std::is_same_v<std::decay_t<decltype(views)>, HostMatrix<double>> && ...))
          visit(field, views...);
      },
      fits...);
}

}  // namespace

bool depends_on_own_levels(const ResultField& field, const Basis& basis) {
  return basis.has_own_levels() && (is_by_coefficient(field.per) || field.per == Per::learnt_value ||
                                    (is_of_scale(field.per) && basis.scale() != nullptr));
}

std::string stored_name(const ResultField& field, const Basis& basis) {
  return std::string(depends_on_own_levels(field, basis) ? "own_" : "") + field.name;
}

std::vector<double> with_all_levels(const Model& model, const ResultField& field, Index group) {
  const Index width = field.width(model.basis.full(), model.options);
  require_memory(std::string("a group's ") + field.name, 8 * static_cast<double>(width), usable_memory());
  std::vector<double> numbers(width);
  const auto read = [&](const ResultField& other, const HostMatrix<double>& view) {
    if (width > 0 && std::string_view(other.name) == field.name)
      to_all_levels(model, is_of_scale(field.per), group).copy(field.per, row_of(view, group), numbers.data());
  };
  for_each_matrix(read, model.fits);
  return numbers;
}

Model with_all_levels(const Model& model, Span groups) {
  Model full = model;
  full.basis = model.basis.full();
  full.held = groups;
  full.fits = allocate_fits(full.basis, full.options, groups.size());
  const Span own{groups.begin - model.held.begin, groups.end - model.held.begin};
  const auto copy = [&](const ResultField& field, const auto& from, const auto& to) {
    if (to.size() > 0 && !depends_on_own_levels(field, model.basis)) std::ranges::copy(values_of(from, own), to.data());
  };
  for_each_result(copy, model.fits, full.fits);
  for_host_items("all_levels", groups.size(), [&](Index item) {
    const Widening of_mean = to_all_levels(model, false, own.begin + item);
    const auto widen = [&](const ResultField& field, const HostMatrix<double>& from, const HostMatrix<double>& to) {
      if (to.size() == 0 || !depends_on_own_levels(field, model.basis)) return;
      const double* numbers = row_of(from, own.begin + item);
      if (!is_of_scale(field.per)) return of_mean.copy(field.per, numbers, row_of(to, item));
      to_all_levels(model, true, own.begin + item).copy(field.per, numbers, row_of(to, item));
    };
    for_each_matrix(widen, model.fits, full.fits);
  });
  return full;
}

HostFits narrower_fits(const Model& model, const Basis& basis, const std::vector<Index>& groups) {
  HostFits fits = model.fits;
  const auto replace = [&](const ResultField& field, HostMatrix<double>& view) {
    if (!is_by_coefficient(field.per)) return;
    view = allocate<HostMatrix<double>>(field.name, model.held.size(), field.width(basis, model.options));
    for (const Index group : groups) fill_result(values_of(view, {group, group + 1}), missing);
  };
  for_each_matrix(replace, fits);
  return fits;
}

void widen_fits(const Basis& basis, const HostFits& fits, const std::vector<Index>& groups, const Model& model) {
  // A level has the same place in both, so one Widening serves all groups.
  const Widening widening(basis, model.basis, row_of(fits.state, 0));
  for_host_items("widen_fits", std::ssize(groups), [&](Index item) {
    const auto widen = [&](const ResultField& field, const HostMatrix<double>& from, const HostMatrix<double>& to) {
      if (is_by_coefficient(field.per) && to.size() > 0)
        widening.copy(field.per, row_of(from, groups[item]), row_of(to, groups[item]));
    };
    for_each_matrix(widen, fits, model.fits);
  });
}

}  // namespace tamarack::internal
