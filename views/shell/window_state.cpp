#include "views/shell/window_state.h"

#include "views/widgets/item_view.h"

#include <QCheckBox>
#include <QSettings>
#include <QSplitter>

namespace cairn {
namespace {

/// Calls `visit` with the settings turned to the widget's own group.
template <class Widget, class Visit>
void forEach(const QWidget& page, QSettings& settings, const QString& kind, Visit visit) {
    for (QWidget* child : page.findChildren<QWidget*>()) {
        auto* widget = dynamic_cast<Widget*>(child);
        if (widget == nullptr || widget->objectName().isEmpty() || widget->window() != page.window())
            continue;
        settings.beginGroup(kind + '/' + widget->objectName().toLower().replace(' ', '-'));
        visit(*widget);
        settings.endGroup();
    }
}

} // namespace

void savePageState(const QWidget& page, QSettings& settings) {
    forEach<QSplitter>(page, settings, "splitters", [&](const QSplitter& splitter) {
        if (splitter.property("was moved").toBool())
            settings.setValue("state", splitter.saveState());
    });
    forEach<QCheckBox>(page, settings, "options", [&](const QCheckBox& box) {
        if (box.property("is remembered").toBool())
            settings.setValue("on", box.isChecked());
    });
    forEach<ItemView>(page, settings, "columns", [&](ItemView& view) { view.columns().save(settings); });
}

void restorePageState(QWidget& page, QSettings& settings) {
    forEach<QSplitter>(page, settings, "splitters", [&](QSplitter& splitter) {
        splitter.restoreState(settings.value("state").toByteArray());
        QObject::connect(&splitter, &QSplitter::splitterMoved, &splitter,
                         [&splitter] { splitter.setProperty("was moved", true); });
    });
    forEach<QCheckBox>(page, settings, "options", [&](QCheckBox& box) {
        if (box.property("is remembered").toBool())
            box.setChecked(settings.value("on", box.isChecked()).toBool());
    });
    forEach<ItemView>(page, settings, "columns", [&](ItemView& view) { view.columns().restore(settings); });
}

void resetPageState(QWidget& page, QSettings& settings) {
    settings.remove("splitters");
    settings.remove("columns");
    forEach<QSplitter>(page, settings, "splitters", [](QSplitter& splitter) {
        splitter.setSizes(splitter.property("first sizes").value<QList<int>>());
        splitter.setProperty("was moved", false);
    });
    forEach<ItemView>(page, settings, "columns", [](ItemView& view) { view.columns().reset(); });
}

} // namespace cairn
