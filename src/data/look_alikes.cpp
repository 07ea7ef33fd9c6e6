#include "data/look_alikes.hpp"

#include <tamarack/error.hpp>

#include "core/text.hpp"

namespace tamarack::internal {

void refuse_look_alikes(const Labels& labels, const std::string& column) {
  Labels spaced;
  for (std::string text : labels.texts) {
    if (text.find("\xc2\xa0") == std::string::npos) continue;
    for (std::size_t at = 0; (at = text.find("\xc2\xa0", at)) != std::string::npos;) text.replace(at, 2, " ");
    spaced.texts.emplace_back(trim(text));
  }
  if (!spaced.is_text()) return;
  for (const std::int32_t twin : labels.locate(spaced)) {
    if (twin < 0) continue;
    throw Error("column " + in_quotes(column) + " has " + in_quotes(labels.name(twin)) +
                " both with and without a no-break space, which would count apart; write it in one way");
  }
}

}  // namespace tamarack::internal
