/** Made during the build, by world.js. */
declare module "atajo:world" {
  const world: {
    width: number;
    height: number;
    /** SVG paths, by country code. */
    shapes: Record<string, string>;
    /** The positions of the countries that are too small to have a shape. */
    dots: Record<string, [x: number, y: number]>;
  };
  export default world;
}
