from Testing.host.application import click, unfold
from Testing.host.screenshots import analysed_panel, panel_of, run, save_panel, save_views


def take(folder):
    analysed_panel()
    panel = panel_of("ProstateCADFeatures")
    run(panel.quantities.job_bar)
    save_views({"Red": "T2W and score", "Yellow": "Ktrans"}, folder / "features-views.png")
    save_panel(panel, folder / "features.png")
    click(panel.quantities.widget.header)
    unfold(panel.radiomics.widget)
    run(panel.radiomics.table_bar)
    run(panel.radiomics.maps_bar)
    panel.radiomics.maps.table.selectRow(1)
    save_views({"Yellow": "First-order entropy"}, folder / "radiomics-view.png", columns=1)
    save_panel(panel, folder / "radiomics.png")
