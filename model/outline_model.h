#pragma once

#include "model/roles.h"
#include "model/tree_model.h"

#include <string>

namespace cairn {

/// A row of text, with the rows below it.
struct OutlineRow {
    QStringList cells;
    Tone tone = Tone::Normal;
    std::string key;
    std::vector<OutlineRow> children;
};

using Outline = std::vector<OutlineRow>;

/// Shows an outline that is made all at once.
class OutlineModel : public TreeModel<OutlineRow> {
public:
    explicit OutlineModel(QStringList titles) : TreeModel(std::move(titles)) {}

    void setOutline(Outline outline);
    QVariant data(const QModelIndex& index, int role) const override;

private:
    static void addRows(Node& parent, Outline rows);
};

} // namespace cairn
