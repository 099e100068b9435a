#include "views/runs/curve_charts.h"

#include "model/shell/qt_text.h"
#include "views/plots/curve_plot.h"
#include "views/widgets/widgets.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QLabel>
#include <QStandardItemModel>

namespace cairn {
namespace {

constexpr int mostCharts = 4;
constexpr int narrowestChart = 370;
constexpr std::size_t mostListed = 300;
constexpr std::array<std::optional<double>, 5> smoothings{std::nullopt, 0.0, 0.6, 0.9, 0.99};

QString keyOf(const Chart& chart) {
    QStringList parts;
    if (std::ranges::any_of(chart.curves, &PlottedCurve::isDashed))
        parts << QObject::tr("— val   - - train");
    if (chart.omitted > 0)
        parts << QObject::tr("%1 not drawn").arg(chart.omitted);
    return parts.join("   ");
}

} // namespace

CurveCharts::CurveCharts(Workspace& workspace)
    : workspace_(workspace), axis_(flatChoiceBox(tr("x axis"), {tr("x: step"), tr("x: epoch"), tr("x: time")})),
      smoothing_(flatChoiceBox(tr("Smoothing"), {tr("Auto smoothing"), tr("No smoothing"), tr("Smoothing 0.6"),
                                                 tr("Smoothing 0.9"), tr("Smoothing 0.99")})),
      grouping_(flatChoiceBox(tr("Group by"))), controls_(makeControls()) {
    setLayout(controlRow({}));
    layout()->setSpacing(gap);
    for (std::size_t position = 0; position < mostCharts; ++position) {
        panes_.push_back(makePane(position));
        layout()->addWidget(panes_.back().card);
    }
    connect(&workspace.charts, &Charts::changed, this, &CurveCharts::showCharts);
    connect(&workspace.selection, &Selection::changed, this, &CurveCharts::showSelection);
    connect(&workspace.selection, &Selection::hoverChanged, this, &CurveCharts::showSelection);
    connect(&workspace.session, &Session::opened, this, [this] {
        changeOptions(
            [](ChartOptions& options) { options = {.count = options.count, .smoothing = options.smoothing}; });
        for (const Pane& pane : panes_)
            pane.plot->fit();
    });
    showCharts();
}

QWidget* CurveCharts::makeControls() {
    QCheckBox* logarithmic = optionBox(tr("Log scale"));
    connect(logarithmic, &QCheckBox::toggled, this, [this](bool isOn) {
        for (const Pane& pane : panes_)
            pane.plot->setLogarithmic(isOn);
    });
    connect(axis_, &QComboBox::activated, this, [this](int index) {
        changeOptions([index](ChartOptions& options) { options.axis = static_cast<ChartAxis>(index); });
        for (const Pane& pane : panes_)
            pane.plot->fit();
    });
    connect(smoothing_, &QComboBox::currentIndexChanged, this, [this](int index) {
        changeOptions([index](ChartOptions& options) { options.smoothing = smoothings.at(index); });
    });
    connect(grouping_, &QComboBox::activated, this, [this](int index) {
        const std::string name = index > 0 ? workspace_.board.standings().varied.at(index - 1) : "";
        changeOptions([&](ChartOptions& options) { options.groupBy = name; });
    });
    connect(&workspace_.board, &Board::changed, this, &CurveCharts::showControls);
    return holderOf(controlRow({axis_, smoothing_, grouping_, logarithmic}));
}

CurveCharts::Pane CurveCharts::makePane(std::size_t position) {
    auto* card = new Card;
    const Pane pane{card, flatChoiceBox(tr("Metric of chart %1").arg(position + 1)),
                    elidedLabel(QString("chart key %1").arg(position + 1), Tone::Faint),
                    new CurvePlot(tr("Chart %1").arg(position + 1))};
    card->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    pane.metric->setFont(fontOf(TypeSize::Normal, true));
    pane.key->setFont(fontOf(TypeSize::Small));
    pane.key->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    QBoxLayout* heading = controlRow({pane.metric, pane.key}, pane.key);
    heading->setContentsMargins(6, 0, 12, 0);
    card->column().addLayout(heading);
    card->column().addWidget(pane.plot, 1);

    connect(pane.metric, &QComboBox::activated, this, [this, position, plot = pane.plot](int index) {
        const std::string metric = workspace_.charts.topics().at(index).metric;
        changeOptions([&](ChartOptions& options) { options.metrics[position] = metric; });
        plot->fit();
    });
    connect(pane.plot, &CurvePlot::pathClicked, this,
            [this](const std::string& path) { workspace_.selection.select(path); });
    connect(pane.plot, &CurvePlot::runHovered, &workspace_.selection, &Selection::setHovered);
    connect(pane.plot, &CurvePlot::cursorMoved, this, [this](std::optional<double> step) {
        for (const Pane& other : panes_)
            other.plot->setCursorAt(step);
    });
    connect(pane.plot, &CurvePlot::zoomed, this, [this, own = pane.plot](std::optional<CurveScene::Range> steps) {
        for (const Pane& other : panes_) {
            if (other.plot != own)
                other.plot->setSteps(steps);
        }
    });
    return pane;
}

void CurveCharts::changeOptions(const std::function<void(ChartOptions&)>& change) {
    ChartOptions options = workspace_.charts.options();
    change(options);
    workspace_.charts.setOptions(std::move(options));
}

void CurveCharts::resizeEvent(QResizeEvent* /*event*/) {
    changeOptions(
        [this](ChartOptions& options) { options.count = std::clamp(width() / narrowestChart, 1, mostCharts); });
}

void CurveCharts::showCharts() {
    const Charts& charts = workspace_.charts;
    QStringList titles;
    for (const ChartTopic& topic : std::span(charts.topics()).first(std::min(charts.topics().size(), mostListed)))
        titles << toQt(topic.title).left(200);
    for (std::size_t i = 0; i < panes_.size(); ++i) {
        const Pane& pane = panes_[i];
        const bool isUsed = i < charts.charts().size();
        const Chart& chart = isUsed ? charts.charts()[i] : Chart();
        pane.card->setVisible(isUsed || i == 0);
        pane.metric->setVisible(isUsed);
        setChoices(*pane.metric, titles,
                   static_cast<int>(std::ranges::find(charts.topics(), chart.topic) - charts.topics().begin()));
        pane.key->setText(keyOf(chart));
        pane.plot->setEmptyText(isUsed ? tr("None of these runs has it on this axis.")
                                       : tr("No logs or scores to draw."));
        pane.plot->setCurves(chart.curves);
    }
    showControls();
    showSelection();
}

void CurveCharts::showControls() {
    const Charts& charts = workspace_.charts;
    axis_->setCurrentIndex(static_cast<int>(charts.axis()));
    for (int axis = 0; axis < axis_->count(); ++axis)
        static_cast<QStandardItemModel*>(axis_->model())
            ->item(axis)
            ->setEnabled(charts.offers(static_cast<ChartAxis>(axis)));
    const std::vector<std::string>& varied = workspace_.board.standings().varied;
    QStringList groupings{tr("No groups")};
    for (const std::string& name : std::span(varied).first(std::min(varied.size(), mostListed)))
        groupings << tr("Group by %1").arg(toQt(name).left(80));
    const auto chosen = std::ranges::find(varied, charts.options().groupBy);
    setChoices(*grouping_, groupings, chosen == varied.end() ? 0 : static_cast<int>(chosen - varied.begin()) + 1);
    grouping_->setHidden(varied.empty());
}

void CurveCharts::showSelection() {
    const Selection& selection = workspace_.selection;
    const RunEntry* entry = selection.focusRun();
    for (const Pane& pane : panes_) {
        pane.plot->setSelected(entry != nullptr ? entry->path() : "", selection.current().value_or(Pick()).checkpoint);
        pane.plot->setEmphasized(selection.hovered());
    }
}

} // namespace cairn
