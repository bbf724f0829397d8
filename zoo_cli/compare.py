"""`zoo compare`"""

from zoo_cli.arguments import Only, Out, Recipe, Set, recipe_options
from zoo_cli.printing import print_results


def command(recipe: Recipe, out: Out, set_: Set = None, only: Only = None) -> None:
    """Train, export and score a recipe's models. Run again, it resumes."""
    import training

    print_results(training.compare(recipe, out, **recipe_options(set_, only)), out)
