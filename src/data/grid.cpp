#include "data/grid.hpp"

#include <algorithm>

namespace tamarack::internal {

Index ArrayGrid::rows() const {
  Index rows = 1;
  for (const Axis& axis : axes) rows *= axis.size;
  return rows;
}

std::vector<int> ArrayGrid::table_order() const {
  std::vector<int> order(axes.size());
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + time_axis, order.begin() + time_axis + 1, order.end());
  return order;
}

std::vector<ArrayGrid::Box> ArrayGrid::boxes_of(Span rows) const {
  const std::vector<int> order = table_order();
  std::vector<Box> boxes;
  while (rows.size() > 0) {
    Box& box = boxes.emplace_back(axes.size());
    Index stride = this->rows();
    Index taken = 0;
    for (const int axis : order) {
      stride /= axes[axis].size;
      const Index at = rows.begin / stride % axes[axis].size;
      const bool starts = taken == 0 && rows.begin % stride == 0 && rows.size() >= stride;
      box[axis] = {at,
                   taken > 0 ? axes[axis].size : std::min(axes[axis].size, at + (starts ? rows.size() / stride : 1))};
      if (starts) taken = box[axis].size() * stride;
    }
    rows.begin += taken;
  }
  return boxes;
}

std::vector<Index> ArrayGrid::strides_in(const Box& box, const std::vector<int>& order) {
  std::vector<Index> strides(box.size());
  Index stride = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); stride *= box[*axis++].size()) strides[*axis] = stride;
  return strides;
}

std::vector<Index> ArrayGrid::offsets_in(const Box& box, const std::vector<int>& order,
                                         const std::vector<Index>& strides) {
  std::vector<Index> offsets{0};
  for (const int axis : order) {
    const Index count = box[axis].size();
    std::vector<Index> finer(offsets.size() * count);
    for (Index outer = 0; outer < std::ssize(offsets); ++outer) {
      for (Index i = 0; i < count; ++i) finer[outer * count + i] = offsets[outer] + i * strides[axis];
    }
    offsets = std::move(finer);
  }
  return offsets;
}

}  // namespace tamarack::internal
