#pragma once

#include <sstream>
#include <vector>

namespace tamarack::program {

/// The value of KOKKOS_DEVICE_ID by which a node's ranks take its devices in turn. `listed` is KOKKOS_VISIBLE_DEVICES,
/// or null. A Kokkos that reads that list takes the id as a place in it.
inline int choose_device(int rank_on_node, int devices, const char* listed, bool kokkos_reads_list) {
  std::vector<int> visible;
  std::istringstream text(listed == nullptr ? "" : listed);
  for (int device = 0; text >> device; text.ignore()) visible.push_back(device);
  if (visible.empty()) return rank_on_node % devices;
  const int place = rank_on_node % static_cast<int>(visible.size());
  return kokkos_reads_list ? place : visible[place];
}

}  // namespace tamarack::program
