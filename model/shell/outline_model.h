/// Shows an outline that is made all at once.
#pragma once

#include "model/shell/roles.h"
#include "model/shell/tree_model.h"

#include <optional>
#include <string>

namespace cairn {

/// A row of text, with the rows below it.
struct OutlineRow {
    struct Extra {
        int column;
        int role;
        QVariant value;
    };

    QStringList cells;
    Tone tone = Tone::Normal;
    std::string key;
    std::vector<OutlineRow> children;
    std::vector<Extra> extras;

    OutlineRow& add(std::string_view text);
    /// A cell that sorts, aligns and exports as its number.
    OutlineRow& add(std::optional<double> number, int digits = 3);
    OutlineRow& add(double number, std::string_view text);
    OutlineRow& addBytes(std::uint64_t bytes);
    /// Gives the last cell a value for another role.
    OutlineRow& with(int role, QVariant value);
    QVariant data(int column, int role) const;
};
using Outline = std::vector<OutlineRow>;

OutlineRow textRow(std::initializer_list<std::string_view> cells, Tone tone = Tone::Normal, std::string key = {});

class OutlineModel : public TreeModel<OutlineRow> {
public:
    explicit OutlineModel(QStringList titles) : TreeModel(std::move(titles)) {}

    /// An outline with the same rows as the last replaces it without a reset.
    void setOutline(Outline outline) { setOutline(std::move(outline), titles()); }
    void setOutline(Outline outline, QStringList newTitles);

    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    static void addRows(Node& parent, Outline rows);
    static bool hasSameRows(const Node& parent, const Outline& rows);
    void updateRows(Node& parent, Outline rows);
};

} // namespace cairn
