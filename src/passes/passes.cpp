#include "passes/passes.hpp"

#include <tamarack/error.hpp>

#include "core/random.hpp"
#include "passes/canonical_order.hpp"
#include "passes/gram_sums.hpp"
#include "passes/residual.hpp"

namespace tamarack::internal {
namespace {

Array<double> first_rows(const Matrix<double>& matrix, std::size_t rows) {
  return Array<double>(matrix.data(), rows * matrix.extent(1));
}

bool are_in_one_block(const Blocks& blocks, Index first, Index last) {
  return blocks.holding({first, last + 1}).size() == 1;
}

struct ScatterTask : WithoutScratch {
  Array<Index> groups;
  Matrix<double> by_member;
  Matrix<double> by_group;

  KOKKOS_FUNCTION void operator()(const Worker& worker, Scratch /*scratch*/, Index member) const {
    worker.lanes(static_cast<int>(by_group.extent(1)),
                 [from = row_of(by_member, member), to = row_of(by_group, groups(member))](int i) { to[i] = from[i]; });
  }
};

/// One random row from each run of `every` of a group's, so that neither order nor period biases the sample.
Block sample_of(const Block& block, Index group, Index every) {
  const Span positions = block.positions_of(group);
  const auto rows = allocate<HostArray<Index>>("sampled_rows", divide_up(positions.size(), every));
  const RandomStream stream(0, every);
  Index count = 0;
  for (Index first = positions.begin; first < positions.end; first += every) {
    const Index position = first + static_cast<Index>(stream.bits(first) % every);
    if (position < positions.end) rows(count++) = block.grouping.row(position);
  }
  return {{group, group + 1}, {}, {{{0, count}}, rows}};
}

Block slices_of(const LoadedBlock& block, Index group, Span slices) {
  const Span positions = block.positions_of(group);
  const auto rows = allocate<HostArray<Index>>("sliced_rows", positions.size());
  for_host_parts("slice_rows", positions.size(), [&](int /*part*/, Span own) {
    for (Index i = own.begin; i < own.end; ++i) {
      const Index row = block.grouping.row(positions.begin + i);
      rows(i) = slices.holds(static_cast<Index>(block.rows.hash(row) >> 32U) % Passes::slices) ? row : -1;
    }
  });
  return {{group, group + 1}, {}, {{{0, std::remove(rows.data(), rows.data() + rows.size(), -1) - rows.data()}}, rows}};
}

}  // namespace

Passes::Passes(const ExecutionSpace& space, Blocks& blocks, const Basis& basis, Design design, Listener listener)
    : space_(space),
      blocks_(blocks),
      basis_(basis),
      design_(std::move(design)),
      team_(blocks.shard().team()),
      listener_(std::move(listener)),
      gram_sums_(std::make_shared<GramSums>()) {}

template <class... Arguments>
void Passes::announce(Request request, const Arguments&... arguments) {
  if (team_.size() == 1 || !team_.is_root()) return;
  Bytes message = pack(request, arguments...);
  team_.broadcast(message);
}

void Passes::announce_rows(Request request, const std::vector<Index>& groups, Index spare,
                           const Matrix<double>& by_member) {
  if (team_.size() == 1 || !team_.is_root()) return;
  const auto copy = on_host(space_, first_rows(by_member, groups.size()));
  announce(request, groups, spare, Vector(copy.data(), copy.data() + copy.size()));
}

void Passes::run(const std::vector<Index>& groups, Index spare, const Matrix<double>& results, const Pass& pass) {
  const Array<double> sums = first_rows(results, groups.size());
  team_.collective_try([&] {
    const Span wanted = blocks_.holding({groups.front(), groups.back() + 1});
    if (wanted.size() <= 0 && !pass.adds) Kokkos::deep_copy(space_, sums, 0);
    for (Index number = wanted.begin; number < wanted.end; ++number) {
      const LoadedBlock& block = blocks_.load(block_ = number);
      const Block sample = pass.pick ? pass.pick(block) : Block();
      const Segments segments(space_, groups, pass.pick ? sample : block, spare, pass.adds || number > wanted.begin);
      Design design = design_;
      design.source = block.rows.source();
      if (pass.pick) design.source.order = on_device(space_, sample.grouping.order);
      pass.kernel(design, segments);
      listener_(pass.counts_rows ? segments.rows() * team_.size() : 0);
    }
  });
  if (team_.size() == 1) return;
  const auto copy = on_host(space_, sums);
  team_.sum_on_root(copy.data(), static_cast<Index>(copy.size()));
  Kokkos::deep_copy(space_, sums, copy);
  space_.fence();
}

void Passes::grams(Workers& workers, const std::vector<Index>& groups, Index spare, const Matrix<double>& grams,
                   bool may_defer) {
  announce(Request::grams, groups, spare);
  // Other blocks and ranks would add to the rest.
  const bool defers = may_defer && team_.size() == 1 && are_in_one_block(blocks_, groups.front(), groups.back());
  gram_sums_->shared().begin_list(defers ? std::ssize(groups) : 0);
  const auto kernel = [&](const Design& design, const Segments& segments) {
    gram_sums_->add_sharing(workers, basis_, design, block_, segments, grams);
  };
  run(groups, spare, grams, {kernel, true});
}

void Passes::finish_grams(const std::vector<Index>& groups, const std::vector<Index>& members,
                          const Matrix<double>& grams) const {
  gram_sums_->shared().finish(groups, members, design_.layout.size, grams);
}

Index Passes::shared_design(Index group) const {
  // Rows are compared within a block, so that must be all that either group has.
  const auto is_whole = [&](Index own) { return own >= 0 && are_in_one_block(blocks_, own, own); };
  const Index reference = gram_sums_->shared().design_of(group);
  return team_.size() == 1 && is_whole(reference) && is_whole(group) ? reference : -1;
}

Index Passes::shared_designs() const { return gram_sums_->shared().designs(); }

void Passes::gram_slices(Workers& workers, Index group, Index spare, Span wanted, const Matrix<double>& grams) {
  announce(Request::gram_slices, group, spare, wanted);
  const auto kernel = [&](const Design& design, const Segments& segments) {
    gram_sums_->add(workers, basis_, design, segments, grams);
  };
  run({group}, spare, grams,
      {kernel, true, [&](const LoadedBlock& block) { return slices_of(block, group, wanted); },
       wanted.begin > 0 && team_.is_root()});
}

double Passes::residuals(Workers& workers, const std::vector<Index>& groups, Index spare, const Matrix<double>& vectors,
                         const Matrix<double>& products) {
  announce_rows(Request::residuals, groups, spare, vectors);
  double largest = 0;
  const bool is_lone = groups.size() == 1 && are_in_one_block(blocks_, groups[0], groups[0]);
  run(groups, spare, products, {[&](const Design& design, const Segments& segments) {
        if (!is_lone || segments.rows() == 0 || segments.rows() > most_cell_rows_) {
          largest = std::max(largest, residual_products(workers, design, segments, vectors, products));
          return;
        }
        if (std::exchange(cell_group_, groups[0]) != groups[0] || !cells_)
          cells_.emplace(workers, basis_, design, segments);
        largest = cells_->residuals(workers, design, segments, vectors, products);
      }});
  return team_.greatest(largest);
}

template <class Sums, class Find>
std::vector<Sums> Passes::append_all(const std::vector<Index>& groups, Index width, const Find& find) {
  std::vector<Sums> sums(groups.size() * width);
  team_.collective_try([&] {
    const Span wanted = blocks_.holding({groups.front(), groups.back() + 1});
    for (Index number = wanted.begin; number < wanted.end; ++number) {
      const LoadedBlock& block = blocks_.load(number);
      Design design = design_;
      design.source = block.rows.source();
      const auto [results, segments] = find(design, block);
      const auto found = on_host(space_, results);
      for (std::size_t i = 0; i < sums.size(); ++i) sums[i].append(found.data()[i]);
      for (const Segment& extra : segments.extras()) {
        for (Index i = 0; i < width; ++i) sums[extra.member * width + i].append(found(extra.output, i));
      }
      listener_(0);
    }
  });
  if (team_.size() == 1) return sums;
  const std::vector<Sums> by_rank = team_.gather_all(sums);
  std::ranges::fill(sums, Sums());
  for (std::size_t i = 0; i < by_rank.size(); ++i) sums[i % sums.size()].append(by_rank[i]);
  return sums;
}

std::vector<SerialSums> Passes::serial_sums(Workers& workers, const std::vector<Index>& groups,
                                            const Matrix<double>& fits) {
  announce_rows(Request::serial_sums, groups, 0, fits);
  return append_all<SerialSums>(groups, design_.layout.term_count() + 1, [&](Design& design, const Block& /*block*/) {
    const TimeOrder& by_time = blocks_.time_order();
    if (by_time.order.size() > 0) design.source.order = by_time.order;
    const Segments segments(space_, groups, by_time.block, ample_spare(workers));
    return std::pair(find_serial_sums(workers, design, segments, by_time.repeats, fits), segments);
  });
}

void Passes::set_iterates(const std::vector<Index>& groups, const Matrix<double>& iterates) {
  announce_rows(Request::iterates, groups, 0, iterates);
  Workers(space_).run("iterates", std::ssize(groups),
                      ScatterTask{{}, upload(space_, "batch_groups", groups), iterates, design_.iterates});
}

std::vector<FitSums> Passes::fit_sums(Workers& workers, const std::vector<Index>& groups, const Matrix<double>& steps) {
  announce_rows(Request::fit_sums, groups, 0, steps);
  return append_all<FitSums>(groups, 1, [&](const Design& design, const Block& block) {
    const Segments segments(space_, groups, block, ample_spare(workers));
    return std::pair(find_fit_sums(workers, design, segments, steps), segments);
  });
}

Matrix<double> Passes::tilts(Workers& workers, const std::vector<Index>& groups, const Matrix<double>& inverses) {
  announce_rows(Request::tilts, groups, 0, inverses);
  auto found = allocate<Matrix<double>>("tilts", groups.size() + ample_spare(workers), design_.layout.size);
  run(groups, ample_spare(workers), found, {[&](const Design& design, const Segments& segments) {
        find_tilts(workers, design, segments, inverses, found);
      }});
  return found;
}

HostMatrix<double> Passes::tile_sums(Workers& workers, Index group, Index spare, const TileSum& sum) {
  const auto sums = allocate<Matrix<double>>("tile_sums", spare + 1, sum.shape.size);
  announce(Request::tile_sums, group, spare, sum.shape, sum.parts, sum.pairs, sum.values);
  Pass pass{[&](const Design& design, const Segments& segments) { sum_tiles(workers, design, segments, sum, sums); }};
  if (sum.shape.every > 1) pass.pick = [&](const Block& block) { return sample_of(block, group, sum.shape.every); };
  run({group}, spare + 1, sums, pass);
  if (device_is_host) return on_host(space_, sums);
  return on_host(space_, Matrix<double>(sums.data(), 1, sum.shape.size));
}

void Passes::order_rows(Index group) {
  std::vector<RowKey> keys;
  team_.collective_try([&] {
    const Span wanted = blocks_.holding({group, group + 1});
    for (Index number = wanted.begin; number < wanted.end; ++number)
      add_row_keys(basis_, blocks_.load(number), group, keys);
  });
  const Index first = team_.sum_before({std::ssize(keys)})[0];
  const std::vector<Index> all = canonical_places(team_.gather_all(keys));
  places_.assign(all.begin() + first, all.begin() + first + std::ssize(keys));
  ordered_group_ = group;
}

Matrix<double> Passes::probe(Workers& workers, Index group, Index spare, int number) {
  constexpr std::uint64_t seed = 42;
  auto sums = allocate<Matrix<double>>("probe", spare + 1, design_.layout.size);
  announce(Request::probe, group, spare, number);
  if (ordered_group_ != group) order_rows(group);
  const RandomStream stream(seed, number);
  const Index* next = places_.data();
  run({group}, spare + 1, sums, {[&](const Design& design, const Segments& segments) {
        TileSum sum{{TileSum::Kind::root_moments, design_.layout.size}, {}, {}, Vector(segments.rows())};
        sum.shape.first_position = segments.first_position();
        for (double& sign : sum.values) sign = (stream.bits(*next++) & 1U) == 0 ? -1 : 1;
        sum_tiles(workers, design, segments, sum, sums);
      }});
  return sums;
}

void Passes::dismiss() { announce(Request::dismiss); }

void Passes::serve(Workers& workers) {
  while (true) {
    Bytes message;
    team_.broadcast(message);
    Unpacker arguments(std::move(message));
    const auto request = arguments.get<Request>();
    if (request == Request::dismiss) return;
    try {
      answer(workers, request, arguments);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first rank has it too, and reports it
    }
  }
}

void Passes::answer(Workers& workers, Request request, Unpacker& arguments) {
  const Index side = gram_side(design_.layout.size);
  if (request < Request::grams) {
    const auto group = arguments.get<Index>();
    const auto spare = arguments.get<Index>();
    if (request == Request::probe) {
      probe(workers, group, spare, arguments.get<int>());
    } else if (request == Request::gram_slices) {
      gram_slices(workers, group, spare, arguments.get<Span>(),
                  allocate<Matrix<double>>("grams", 1 + spare, side * side));
    } else {
      tile_sums(workers, group, spare,
                {arguments.get<TileSum::Shape>(), arguments.get<std::vector<PartView>>(),
                 arguments.get<std::vector<NonzeroPair>>(), arguments.get<Vector>()});
    }
    return;
  }
  const auto groups = arguments.get<std::vector<Index>>();
  const auto spare = arguments.get<Index>();
  if (request == Request::grams) {
    return grams(workers, groups, spare, allocate<Matrix<double>>("grams", groups.size() + spare, side * side));
  }
  const Array<double> values = upload(space_, "vectors", arguments.get<Vector>());
  const std::size_t width = values.size() / groups.size();
  const Matrix<double> by_member(values.data(), groups.size(), width);
  if (request == Request::serial_sums) {
    serial_sums(workers, groups, by_member);
  } else if (request == Request::iterates) {
    set_iterates(groups, by_member);
  } else if (request == Request::fit_sums) {
    fit_sums(workers, groups, by_member);
  } else if (request == Request::weighted_rows) {
    weighted_rows(workers, groups, spare);
  } else if (request == Request::tilts) {
    tilts(workers, groups, by_member);
  } else {
    residuals(workers, groups, spare, by_member, allocate<Matrix<double>>("products", groups.size() + spare, width));
  }
}

}  // namespace tamarack::internal
