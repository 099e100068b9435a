#include "views/shell/window_state.h"

#include "views/widgets/item_view.h"

#include <QCheckBox>
#include <QMainWindow>
#include <QSettings>
#include <QSplitter>

namespace cairn {
namespace {

/// Calls `visit` with the settings turned to the widget's own group.
template <class Widget, class Visit>
void forEach(const QMainWindow& window, QSettings& settings, const QString& kind, Visit visit) {
    QMap<QString, int> namesakes;
    for (QWidget* child : window.centralWidget()->findChildren<QWidget*>()) {
        auto* widget = dynamic_cast<Widget*>(child);
        if (widget == nullptr || widget->objectName().isEmpty() || widget->window() != &window)
            continue;
        const QString name = widget->objectName().toLower().replace(' ', '-');
        const int earlier = namesakes[name]++;
        settings.beginGroup(kind + '/' + name + (earlier > 0 ? QString::number(earlier) : ""));
        visit(*widget);
        settings.endGroup();
    }
}

} // namespace

void saveWindowState(const QMainWindow& window, QSettings& settings) {
    settings.setValue("window/geometry", window.saveGeometry());
    forEach<QSplitter>(window, settings, "splitters",
                       [&](const QSplitter& splitter) { settings.setValue("state", splitter.saveState()); });
    forEach<QCheckBox>(window, settings, "options",
                       [&](const QCheckBox& box) { settings.setValue("on", box.isChecked()); });
    forEach<ItemView>(window, settings, "columns", [&](ItemView& view) { view.columns().save(settings); });
}

void restoreWindowState(QMainWindow& window, QSettings& settings) {
    window.restoreGeometry(settings.value("window/geometry").toByteArray());
    forEach<QSplitter>(window, settings, "splitters",
                       [&](QSplitter& splitter) { splitter.restoreState(settings.value("state").toByteArray()); });
    forEach<QCheckBox>(window, settings, "options",
                       [&](QCheckBox& box) { box.setChecked(settings.value("on", box.isChecked()).toBool()); });
    forEach<ItemView>(window, settings, "columns", [&](ItemView& view) { view.columns().restore(settings); });
}

} // namespace cairn
