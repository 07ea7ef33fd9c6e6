#include "forecast/open_rows.hpp"

#include "data/reshape.hpp"
#include "forecast/adapter.hpp"

namespace tamarack::internal {
namespace {

/// Tells the rows whose target must be forecast for a lag's sake.
class Feeders {
 public:
  Feeders(const Formula& formula, const LoadedBlock& block, const Times& times, const RowSelection& hidden)
      : targets_(targets_in(block.table, formula.target)), hidden_(hidden), fills_gaps_(formula.rules > 2) {
    static_cast<void>(targets_.view());
    for (const Input& input : formula.inputs) {
      for (const Step& step : input.variable.steps) {
        if (step.kind == Step::Kind::lag && input.variable.column == formula.target)
          lags_.push_back({step.by, Horizon(step.by, times)});
      }
    }
  }

  /// The latest times that a lag reads from the rows up to `end`.
  [[nodiscard]] SeriesEnd reach_from(SeriesEnd end) const {
    SeriesEnd reach;
    for (const Lag& lag : lags_) {
      double& own = lag.by.is_on_wall() ? reach.wall : reach.time;
      // The last days of a month all read the same one.
      const double margin = lag.by.unit == Duration::Unit::months ? day_seconds * (1 - 1e-6) : 0;
      if (end.time > -infinity) own = std::max(own, lag.horizon.cutoff(end.time, end.wall) + margin);
    }
    return reach;
  }

  [[nodiscard]] bool is_hidden(Index row) const { return !hidden_.empty() && hidden_[row]; }
  [[nodiscard]] bool has(const Timeline::Moment& now, SeriesEnd reach) const {
    return now.row < targets_.size() && (is_hidden(now.row) || (fills_gaps_ && std::isnan(targets_.value(now.row)))) &&
           (now.time <= reach.time || now.wall <= reach.wall);
  }

 private:
  struct Lag {
    Duration by;
    Horizon horizon;
  };

  Column targets_;
  const RowSelection& hidden_;
  bool fills_gaps_;
  std::vector<Lag> lags_;
};

/// What a formula's chains are made of.
struct ChainParts {
  ChainParts(const Formula& formula, const LoadedBlock& block, const History& history, OpenRows& open) {
    std::vector<std::string> labels{Variable{formula.target}.label()};
    open.nodes.emplace_back();
    columns.push_back(history.with_tail(labels[0]).as_numbers(formula.target));
    for (std::size_t place = 0; place < formula.inputs.size(); ++place) {
      const Input& input = formula.inputs[place];
      int& last = open.node_of_input.emplace_back(input.variable.column == formula.target ? 0 : -1);
      if (last < 0) continue;
      const auto add = [&](const std::string& label, ChainNode node, const Column& column) {
        node.operand = std::exchange(last, static_cast<int>(labels.size()));
        node.is_lagged = node.kind == ChainNode::Kind::lag || open.nodes[node.operand].is_lagged;
        open.nodes.push_back(node);
        labels.push_back(label);
        columns.push_back(column.as_numbers(formula.target));
      };
      for (const Step& step : input.variable.steps) {
        if (const auto known = std::ranges::find(labels, step.label); known != labels.end()) {
          last = static_cast<int>(known - labels.begin());
        } else {
          add(step.label, node_for(step, history), history.with_tail(step.label));
        }
      }
      if (input.window == 0) continue;
      add("",
          {.kind = input.kind == Input::Kind::previous ? ChainNode::Kind::previous : ChainNode::Kind::recent_mean,
           .window = input.window},
          block.inputs[place]);
    }
  }

  ChainNode node_for(const Step& step, const History& history) {
    if (step.kind == Step::Kind::lag) {
      lags.push_back(&history.rows_read(step));
      return {.kind = ChainNode::Kind::lag, .link = Chains::lags + static_cast<int>(lags.size()) - 1};
    }
    if (step.kind != Step::Kind::ewm)
      return {.kind = step.kind == Step::Kind::log ? ChainNode::Kind::log : ChainNode::Kind::other};
    return {.kind = ChainNode::Kind::ewm,
            .link = step.has_half_life() ? Chains::in_series : Chains::in_group,
            .forgetting = forgetting_of(step, history.timeline().times())};
  }

  std::vector<Column> columns;  ///< by node. One that the tail does not keep ends with the table
  std::vector<const std::vector<Index>*> lags;
};

/// Fills the arrays, in the rows of one series.
void copy_series(const ChainParts& parts, const Timeline& timeline, Index series, const OpenRows& open) {
  const auto link = [&](Timeline::Moments moments, int which) {
    for (Index at = 0; at < std::ssize(moments); ++at)
      open.earlier(which, moments[at].row) = at > 0 ? moments[at - 1].row : -1;
  };
  const Timeline::Moments moments = timeline.of_series(series);
  link(moments, Chains::in_series);
  timeline.for_members(series, [&](Index group) { link(timeline.of_group(group), Chains::in_group); });
  for (const Timeline::Moment& now : moments) open.times(now.row) = now.time;
  for (std::size_t lag = 0; lag < parts.lags.size(); ++lag) {
    for (const Timeline::Moment& now : moments) open.earlier(Chains::lags + lag, now.row) = (*parts.lags[lag])[now.row];
  }
  for (std::size_t node = 0; node < parts.columns.size(); ++node) {
    const Column& column = parts.columns[node];
    for (const Timeline::Moment& now : moments)
      open.values(node, now.row) = now.row < column.size() ? column.value(now.row) : missing;
  }
}

/// Why a value is pending. One that comes from a hidden target must be found anew, even though History has it.
enum Pending : std::uint8_t { not_pending, from_unknown, from_hidden };

/// `met` tells the nodes of which an earlier value was hidden.
Pending pending_in(const Chains& chains, int node, Index row, const std::vector<bool>& met) {
  const ChainNode& own = chains.nodes[node];
  const Index source = own.kind == ChainNode::Kind::lag ? chains.before(own.link, row) : row;
  const std::uint8_t cause =
      source < 0 ? std::uint8_t{not_pending} : chains.pending[own.operand * chains.rows + source];
  if (cause == from_hidden || (own.kind >= ChainNode::Kind::ewm && met[own.operand])) return from_hidden;
  return cause == from_unknown && std::isnan(chains.value(node, row)) ? from_unknown : not_pending;
}

std::span<const Trail::Row> trail_of(const Trail& trail, Index series) {
  return {std::ranges::lower_bound(trail.rows, series, {}, &Trail::Row::series),
          std::ranges::upper_bound(trail.rows, series, {}, &Trail::Row::series)};
}

/// Sets `pending`, and a slot of 0 for each open row.
void mark_series(const Timeline& timeline, Index series, const Feeders& feeders, SeriesEnd end,
                 std::span<const Trail::Row> trail, OpenRows& open) {
  const Chains chains = open.chains();
  const SeriesEnd reach = feeders.reach_from(end);
  std::vector<bool> met(chains.count);
  auto handed = trail.begin();
  for (const Timeline::Moment& now : timeline.of_series(series)) {
    const bool is_handed = now.row >= timeline.rows() && handed != trail.end() && handed->time == now.time;
    if (!is_handed && (now.row >= timeline.rows() || now.time > end.time)) continue;
    for (int node = 0; node < chains.count; ++node) {
      std::uint8_t cause = not_pending;
      if (is_handed) {
        cause = handed->pending[node];
      } else if (node > 0) {
        cause = pending_in(chains, node, now.row, met);
      } else if (feeders.has(now, reach)) {
        cause = feeders.is_hidden(now.row) ? from_hidden : from_unknown;
      }
      if (cause == not_pending) continue;
      open.pending(node, now.row) = cause;
      open.values(node, now.row) = is_handed ? handed->values[node] : missing;
      open.slots[now.row] = 0;
      if (cause == from_hidden) met[node] = true;
    }
    if (is_handed) ++handed;
  }
}

}  // namespace

OpenRows::OpenRows(const Model& model, const LoadedBlock& block, const std::vector<SeriesEnd>& ends,
                   const RowSelection& hidden, const Trail& trail) {
  const Formula& formula = model.basis.formula();
  if (!block.history || !formula.reads_own_target() || (formula.rules < 3 && hidden.empty())) return;
  const Timeline& timeline = block.history->timeline();
  const Feeders feeders(formula, block, timeline.times(), hidden);
  std::vector<char> is_open(timeline.groups());
  for_host_items("open_series", timeline.groups(), [&](Index own) {
    const SeriesEnd reach = feeders.reach_from(ends[block.groups.begin + own]);
    const auto feeds = [&](const Timeline::Moment& now) { return feeders.has(now, reach); };
    is_open[own] =
        std::ranges::any_of(timeline.of_series(own), feeds) || !trail_of(trail, timeline.first_group() + own).empty()
            ? 1
            : 0;
  });
  if (std::ranges::count(is_open, 1) == 0) return;

  const ChainParts parts(formula, block, *block.history, *this);
  for (const Column& column : parts.columns) static_cast<void>(column.view());
  const Index rows = timeline.rows() + timeline.tail().rows();
  values = allocate<HostMatrix<double>>("chain_values", nodes.size(), rows);
  pending = HostMatrix<std::uint8_t>("tamarack::pending", nodes.size(), rows);
  earlier = allocate<HostMatrix<Index>>("earlier_rows", Chains::lags + parts.lags.size(), rows);
  times = allocate<HostArray<double>>("chain_times", rows);
  slots.assign(rows, -1);
  for_host_items("open_rows", timeline.groups(), [&](Index own) {
    if (is_open[own] == 0) return;
    copy_series(parts, timeline, own, *this);
    mark_series(timeline, own, feeders, ends[block.groups.begin + own], trail_of(trail, timeline.first_group() + own),
                *this);
  });
  for (Index own = 0; own < timeline.groups(); ++own) {
    const Index first = size();
    for (const Timeline::Moment& now : is_open[own] != 0 ? timeline.of_series(own) : Timeline::Moments()) {
      if (slots[now.row] < 0) continue;
      slots[now.row] = size();
      const Index group = timeline.group_of(own, now.row);
      list.push_back({now.row, block.groups.begin + group, timeline.usual_step(group),
                      model.fits.status(block.groups.begin + group) == Status::ok});
    }
    series.push_back({first, size()});
  }
}

InputBlock OpenRows::filled(const Formula& formula, const LoadedBlock& block) const {
  std::vector<Column> inputs = block.inputs;
  const Index rows = block.table.rows();
  for (std::size_t input = 0; input < formula.inputs.size(); ++input) {
    const int node = node_of_input[input];
    if (node < 0) continue;
    const Column& known = block.inputs[input];
    if (known.is_text()) {
      // No forecast is a level of text.
      std::vector<Index> taken = list_of({0, rows});
      for (Index& row : taken) row = pending(node, row) != 0 ? -1 : row;
      inputs[input] = take_rows(known, taken);
    } else {
      std::vector<double> numbers(rows);
      for (Index row = 0; row < rows; ++row)
        numbers[row] = pending(node, row) != 0 ? values(node, row) : known.value(row);
      inputs[input] = Column(std::move(numbers));
    }
    inputs[input].set_origin(block.table.origin());
  }
  return {{block.groups, block.table, block.grouping}, std::move(inputs)};
}

std::vector<Index> OpenRows::slots_to_hand(const Formula& formula, const LoadedBlock& block, Index bundle_size) const {
  std::vector<Index> handed;
  if (list.empty() || !block.history) return handed;
  const Table tail = block.history->tail(formula);
  const Index shift = block.history->timeline().first_group() - block.groups.begin;
  for (Index slot = series[block.groups.size() - bundle_size].begin; slot < size(); ++slot) {
    const double time = times(list[slot].row);
    const Span later = rows_after(tail, shift + list[slot].group, std::nextafter(time, -infinity));
    if (later.size() > 0 && tail["time"].value(later.begin) == time) handed.push_back(slot);
  }
  return handed;
}

}  // namespace tamarack::internal
